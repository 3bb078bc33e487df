package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// storedHistogram is a histogram in a file. Buckets holds runs of occupied buckets, parted by
// spaces: "812:3,10 830:1" has 3 samples in bucket 812, 10 in 813 and 1 in 830.
type storedHistogram struct {
	Count   int64         `json:"count"`
	SumNS   float64       `json:"sum_ns"`
	MinNS   time.Duration `json:"min_ns"`
	MaxNS   time.Duration `json:"max_ns"`
	Buckets string        `json:"buckets"`
}

// MarshalJSON writes the occupied buckets only.
func (h Histogram) MarshalJSON() ([]byte, error) {
	first, counts := h.used()
	text := make([]byte, 0, 3*len(counts))
	for i, n := range counts {
		switch {
		case n == 0:
			continue
		case i > 0 && counts[i-1] > 0:
			text = append(text, ',')
		default:
			if i > 0 {
				text = append(text, ' ')
			}
			text = append(strconv.AppendInt(text, int64(first+i), 10), ':')
		}
		text = strconv.AppendInt(text, n, 10)
	}
	return json.Marshal(storedHistogram{h.count, h.sum, h.min, h.max, string(text)})
}

// UnmarshalJSON reads a histogram, and refuses one that contradicts itself.
func (h *Histogram) UnmarshalJSON(data []byte) error {
	var stored storedHistogram
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.MinNS < 0 || stored.MaxNS < stored.MinNS {
		return errors.New("a histogram's min_ns and max_ns are out of order")
	}
	*h = Histogram{sum: stored.SumNS, min: stored.MinNS, max: stored.MaxNS}
	h.cover(bucketOf(h.min), bucketOf(h.max))
	for run := range strings.FieldsSeq(stored.Buckets) {
		start, counts, _ := strings.Cut(run, ":")
		bucket, badStart := strconv.Atoi(start)
		for text := range strings.SplitSeq(counts, ",") {
			n, badCount := strconv.ParseInt(text, 10, 64)
			if badStart != nil || badCount != nil || n < 0 || uint(bucket-h.first) >= uint(len(h.counts)) {
				return fmt.Errorf("a histogram has the bad run %.40q", run)
			}
			h.counts[bucket-h.first] += n
			h.count += n
			bucket++
		}
	}
	if h.count != stored.Count {
		return fmt.Errorf("a histogram counts %d samples, but its buckets hold %d", stored.Count, h.count)
	}
	return nil
}
