package cpuset

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"0-3,6":                   "[0 1 2 3 6]",
		"6, 1 - 4,2-3,1\n":        "[1 2 3 4 6]",
		"8191":                    "[8191]",
		"":                        "is not a CPU",
		"1,,2":                    "is not a CPU",
		"-1":                      "is not a CPU",
		"0-7:2":                   "is not a CPU",
		"3-1":                     "write 1-3",
		"0-99999999999":           "past the limit of 8191",
		strings.Repeat("0,", 1e5): "longer than",
	} {
		if got := fmt.Sprint(Parse(text)); !strings.Contains(got, want) {
			t.Errorf("%.20q: got %.200s, want %s", text, got, want)
		}
	}
}

func TestNodeCPUs(t *testing.T) {
	nodes := fstest.MapFS{
		"online":        {Data: []byte("0-2\n")},
		"node0/cpulist": {Data: []byte("0-3\n")},
		"node1/cpulist": {Data: []byte("4-7\n")},
		"node2/cpulist": {Data: []byte("\n")},
	}
	for node, want := range map[int]string{
		0:  "[2 3]",
		1:  "has cores 4-7, but rpclab may use only cores 2-3,9",
		2:  "has no CPUs",
		3:  "nodes are: 0-2",
		-1: "no NUMA node -1",
	} {
		if got := fmt.Sprint(nodeCPUs(nodes, node, []int{2, 3, 9})); !strings.Contains(got, want) {
			t.Errorf("node %d: got %s, want %s", node, got, want)
		}
	}
}

func TestOthersLeavesOutSiblings(t *testing.T) {
	core := func(cpu int) string { return strconv.Itoa(cpu % 2) }
	if got := fmt.Sprint(others([]int{0, 1, 2, 3}, []int{2}, core), others([]int{0, 1, 2, 3}, []int{0, 3}, core)); got != "[1 3] []" {
		t.Errorf("got %s", got)
	}
}
