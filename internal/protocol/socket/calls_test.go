package socket

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/protocol"
	"rpclab/internal/testserver/seeded"
)

func TestCallsAreFoundUntilTheyEnd(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var table calls
		var live []*Pending
		var ended []uint32
		for _, step := range rapid.SliceOfN(rapid.IntRange(-8, 8), 50, 200).Draw(t, "steps") {
			if step < 0 && len(live) > 0 {
				i := max(len(live)+step, 0)
				table.remove(live[i])
				ended = append(ended, live[i].Handle)
				live = slices.Delete(live, i, i+1)
			} else {
				live = append(live, &Pending{Call: new(protocol.Call)})
				table.add(live[len(live)-1])
			}
		}
		lost := func(f *Pending) bool { return table.find(f.Handle) != f }
		found := func(handle uint32) bool { return table.find(handle) != nil }
		if slices.ContainsFunc(live, lost) || slices.ContainsFunc(ended, found) || !slices.Equal(table.inOrder(), live) {
			t.Fatalf("%d calls in flight, and the table has %+v", len(live), table)
		}
	})
}
