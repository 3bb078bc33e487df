package cpuset

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

// madeUpNodes is a sysfs tree with those nodes online, and these lists of CPUs from node 0 on.
func madeUpNodes(online string, lists ...string) fstest.MapFS {
	nodes := fstest.MapFS{"online": {Data: []byte(online + "\n")}}
	for node, list := range lists {
		nodes[fmt.Sprintf("node%d/cpulist", node)] = &fstest.MapFile{Data: []byte(list + "\n")}
	}
	return nodes
}

func TestLocalNode(t *testing.T) {
	const refusal = "needs 2 nodes"
	for name, c := range map[string]struct {
		nodes               fstest.MapFS
		cpus, allowed, want string
	}{
		"a node for each half":      {madeUpNodes("0-1", "0-3", "4-7"), "0-3", "0-7", "0 [0 1 2 3] <nil>"},
		"alternating CPUs":          {madeUpNodes("0-1", "0,2,4,6", "1,3,5,7"), "0-3", "0-7", "0 [0 2] <nil>"},
		"most are in a later node":  {madeUpNodes("0-1", "0-3", "4-7"), "3-5", "0-7", "1 [4 5] <nil>"},
		"a gap in the numbers":      {madeUpNodes("0,2", "0-3", "", "4-7"), "6-7", "0-7", "2 [6 7] <nil>"},
		"one node":                  {madeUpNodes("0", "0-7"), "0-3", "0-7", refusal},
		"the second is only memory": {madeUpNodes("0-1", "0-7", ""), "0-3", "0-7", refusal},
		"confined to one":           {madeUpNodes("0-1", "0-3", "4-7"), "4-5", "4-7", refusal},
		"a kernel without NUMA":     {fstest.MapFS{}, "0-3", "0-7", refusal},
	} {
		cpus, _ := Parse(c.cpus)
		allowed, _ := Parse(c.allowed)
		if got := fmt.Sprintln(localNode(c.nodes, cpus, allowed)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
