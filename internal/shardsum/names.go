package shardsum

import (
	"fmt"
	"strings"
)

// maxNamed is how many runs of shards a sentence lists.
const maxNamed = 8

// shardRun is the shards from one index to another.
type shardRun struct{ first, last int }

// nameShards returns "shard 2" or "shards 0 to 3, 7", for indexes in rising order.
func nameShards(indexes []int) string {
	var runs []shardRun
	for _, i := range indexes {
		if last := len(runs) - 1; last >= 0 && runs[last].last == i-1 {
			runs[last].last = i
		} else {
			runs = append(runs, shardRun{i, i})
		}
	}
	return nameRuns(runs)
}

func nameRuns(runs []shardRun) string {
	if len(runs) == 1 && runs[0].first == runs[0].last {
		return fmt.Sprint("shard ", runs[0].first)
	}
	var words []string
	unnamed := 0
	for i, run := range runs {
		switch {
		case i >= maxNamed:
			unnamed += run.last - run.first + 1
		case run.first == run.last:
			words = append(words, fmt.Sprint(run.first))
		case run.first+1 == run.last:
			words = append(words, fmt.Sprint(run.first, ", ", run.last))
		default:
			words = append(words, fmt.Sprint(run.first, " to ", run.last))
		}
	}
	text := "shards " + strings.Join(words, ", ")
	if unnamed > 0 {
		text += fmt.Sprintf(" and %d more", unnamed)
	}
	return text
}
