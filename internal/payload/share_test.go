package payload

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/engine/pace"
	"rpclab/internal/testserver/seeded"
)

func TestSharesTogetherSendWhatTheWholeWould(t *testing.T) {
	const rows = 47
	var content strings.Builder
	for i := range rows {
		fmt.Fprintln(&content, i)
	}
	many := table(t, "id\n"+content.String())
	few := table(t, "id\n1\n2\n3\n4\n5\n6\n")
	feeds := map[string]Feed{"once": {many, "once"}, "next": {few, "sequential"}, "any": {many, "random"}}
	seeded.Check(t, func(r *rapid.T) {
		seed := rapid.Uint64().Draw(r, "seed")
		count := rapid.IntRange(1, rows).Draw(r, "count")
		sent := func(share pace.Share) map[int64]string {
			source := NewSource(seed, feeds)
			source.Divide(share)
			return bodies(t, compile(r, source, Spec{Body: []byte(`{{counter}} {{.once.id}} {{.next.id}} {{.any.id}} {{uuid}}`)}), 1, 2*rows)
		}
		union, calls := map[int64]string{}, 0
		for index := range count {
			own := sent(pace.Share{Index: index, Count: count})
			maps.Copy(union, own)
			calls += len(own)
		}
		if whole := sent(pace.Share{}); calls != rows || !maps.Equal(union, whole) {
			r.Fatalf("%d shares sent %d calls: %v, want %v", count, calls, union, whole)
		}
	})
}
