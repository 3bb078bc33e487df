package digest

import (
	"fmt"
	"strings"

	"rpclab/result"
)

// shardCaveat warns that the figures are those of one shard, if they are.
func shardCaveat(s *result.Shard) []Fact {
	if s == nil || s.Count < 2 {
		return nil
	}
	text := fmt.Sprintf("This is shard %d/%d: its load and figures are one share of the whole, which rpclab report --merge adds up.", s.Index, s.Count)
	if len(s.Thresholds) > 0 {
		text += " Thresholds are for the whole, and are not judged here: " + strings.Join(s.Thresholds, ", ") + "."
	}
	return fact("Shard", text)
}
