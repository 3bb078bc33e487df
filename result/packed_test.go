package result

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
)

func TestAStoredHistogramActsAsARecordedOne(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var sum, want Histogram
		for range rapid.IntRange(1, 5).Draw(t, "parts") {
			samples := slices.Repeat(rapid.SliceOf(durations).Draw(t, "samples"), rapid.IntRange(1, 200).Draw(t, "times"))
			recorded := histogramOf(samples...)
			part := recorded
			if rapid.Bool().Draw(t, "stored") {
				part = &Histogram{}
				text, _ := json.Marshal(recorded)
				if err := json.Unmarshal(text, part); err != nil {
					t.Fatal(err)
				}
			}
			var before, wantBefore Histogram
			before.Add(&sum)
			wantBefore.Add(&want)
			sum.Add(part)
			want.Add(recorded)
			assertSame(t, &sum, &want)
			assertSame(t, sum.Since(&before), want.Since(&wantBefore))
			assertSame(t, part, recorded)
		}
		extra := durations.Draw(t, "extra")
		sum.Record(extra)
		want.Record(extra)
		assertSame(t, &sum, &want)
	})
}
