package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

// Every histogram has one layout, so that any two merge exactly. Below 128 ns a bucket is 1 ns
// wide. From there each doubling is cut into 64 buckets, so a bucket's middle is within 0.8% of
// all that it holds.
const (
	subBucketBits = 6
	subBuckets    = 1 << subBucketBits
	bucketCount   = (64 - subBucketBits) * subBuckets
)

// minBeyond is how many samples must lie beyond a percentile for it to be trusted.
const minBeyond = 10

// Histogram is a distribution of durations in bounded memory. The zero value is empty.
// It holds only the span of buckets that it has needed. A copy shares that span: add it to an empty one to clone it.
type Histogram struct {
	first    int // the bucket that counts[0] stands for
	counts   []int64
	packed   packedBuckets // in place of counts, in one that was read from a file or is a sparse sum of such
	count    int64
	sum      float64 // ns; an integer would overflow in a long, overloaded trial
	min, max time.Duration
}

func bucketOf(d time.Duration) int {
	shift := max(bits.Len64(uint64(d))-subBucketBits-1, 0)
	return shift*subBuckets + int(d>>shift)
}

// bounds returns the least and the greatest duration in a bucket.
func bounds(bucket int) (low, high time.Duration) {
	shift := max(bucket/subBuckets-1, 0)
	low = time.Duration(bucket-shift*subBuckets) << shift
	return low, low + (1<<shift - 1)
}

// Record adds one sample. A negative one counts as 0.
func (h *Histogram) Record(d time.Duration) {
	d = max(d, 0)
	bucket := bucketOf(d)
	if uint(bucket-h.first) >= uint(len(h.counts)) {
		h.cover(max(bucket-subBuckets, 0), min(bucket+subBuckets, bucketCount-1))
	}
	h.counts[bucket-h.first]++
	if h.count == 0 || d < h.min {
		h.min = d
	}
	h.max = max(h.max, d)
	h.count++
	h.sum += float64(d)
}

// cover widens the span to hold the buckets from low to high. It unpacks those that are packed.
func (h *Histogram) cover(low, high int) {
	if len(h.counts) == 0 {
		if h.packed != "" {
			low = min(low, bucketOf(h.min))
			high = max(high, bucketOf(h.max))
		}
		h.first = low
		h.counts = make([]int64, high-low+1)
		h.addPacked(h.packed)
		h.packed = ""
		return
	}
	low = min(low, h.first)
	high = max(high, h.first+len(h.counts)-1)
	if high-low+1 > len(h.counts) {
		wider := make([]int64, high-low+1)
		copy(wider[h.first-low:], h.counts)
		h.first = low
		h.counts = wider
	}
}

// addPacked needs the span to cover them.
func (h *Histogram) addPacked(packed packedBuckets) {
	for at := (unpacker{rest: packed}); at.advance(); {
		h.counts[at.bucket-h.first] += at.n
	}
}

// used returns the counts from the least sample's bucket to the greatest's, and the first's number. It has none that are packed.
func (h *Histogram) used() (first int, counts []int64) {
	if h.count == 0 || h.packed != "" {
		return 0, nil
	}
	first = bucketOf(h.min)
	return first, h.counts[first-h.first : bucketOf(h.max)-h.first+1]
}

// occupied yields the number and the count of each bucket with a sample, in rising order.
func (h *Histogram) occupied(yield func(int, int64) bool) {
	for at := (unpacker{rest: h.packed}); at.advance(); {
		if !yield(at.bucket, at.n) {
			return
		}
	}
	first, counts := h.used()
	for i, n := range counts {
		if n != 0 && !yield(first+i, n) {
			return
		}
	}
}

// Add adds other's samples to h.
func (h *Histogram) Add(other *Histogram) {
	if other.count == 0 {
		return
	}
	if h.staysPacked(other) {
		h.packed = h.packed.plus(other.packed)
	} else {
		h.cover(bucketOf(other.min), bucketOf(other.max))
		h.addPacked(other.packed)
		first, counts := other.used()
		for i, n := range counts {
			h.counts[first-h.first+i] += n
		}
	}
	if h.count == 0 || other.min < h.min {
		h.min = other.min
	}
	h.max = max(h.max, other.max)
	h.count += other.count
	h.sum += other.sum
}

// staysPacked reports whether a sum with other should be packed. A span is quicker to add to, and is worth 16 times the memory.
func (h *Histogram) staysPacked(other *Histogram) bool {
	if len(h.counts) > 0 || other.packed == "" {
		return false
	}
	span := bucketOf(max(h.max, other.max)) - bucketOf(min(h.min, other.min))
	return h.count == 0 || span > 2*(len(h.packed)+len(other.packed))
}

// Reset empties h and keeps its memory.
func (h *Histogram) Reset() {
	_, counts := h.used()
	clear(counts)
	*h = Histogram{first: h.first, counts: h.counts}
}

// IsZero reports whether h is empty.
func (h *Histogram) IsZero() bool { return h.count == 0 }

// Count returns the number of samples.
func (h *Histogram) Count() int64 { return h.count }

// Min returns the least sample, exactly.
func (h *Histogram) Min() time.Duration { return h.min }

// Max returns the greatest sample, exactly.
func (h *Histogram) Max() time.Duration { return h.max }

// Mean returns the mean of the samples, or 0 if there are none.
func (h *Histogram) Mean() time.Duration {
	if h.count == 0 {
		return 0
	}
	return min(max(time.Duration(h.sum/float64(h.count)), h.min), h.max)
}

// Buckets yields, in rising order, the value that stands for each occupied bucket, and its count.
func (h *Histogram) Buckets() iter.Seq2[time.Duration, int64] {
	return func(yield func(time.Duration, int64) bool) {
		for bucket, n := range h.occupied {
			if !yield(h.valueOf(bucket), n) {
				return
			}
		}
	}
}

func (h *Histogram) valueOf(bucket int) time.Duration {
	low, high := bounds(bucket)
	return min(max(low+(high-low)/2, h.min), h.max)
}

// Rank returns which of n samples, counted from 1 in rising order, is their quantile q.
func Rank(q float64, n int64) int64 {
	// The nudge keeps a product such as 0.07 × 100 from rounding up past its true value.
	return max(int64(math.Ceil(q*float64(n)*(1-1e-14))), 1)
}

// Quantile returns the least value that the share q of the samples does not exceed.
func (h *Histogram) Quantile(q float64) time.Duration { return h.AtRank(Rank(q, h.count)) }

// AtRank returns the sample of that rank, counted from 1 in rising order.
func (h *Histogram) AtRank(rank int64) time.Duration {
	if rank < h.count {
		for bucket, n := range h.occupied {
			rank -= n
			if rank <= 0 {
				return h.valueOf(bucket)
			}
		}
	}
	return h.max
}

// Supports reports whether enough samples lie beyond the quantile q to trust it.
func (h *Histogram) Supports(q float64) bool { return Supports(q, h.count) }

// Supports is the same for any n samples.
func Supports(q float64, n int64) bool { return n-Rank(q, n) >= minBeyond }

// Sum returns the sum of the samples, in seconds.
func (h *Histogram) Sum() float64 { return h.sum / float64(time.Second) }

// Since returns the samples that h has gained since it was as earlier is. Unless they are h's own, their least
// and greatest are known only to a bucket.
func (h *Histogram) Since(earlier *Histogram) *Histogram {
	gained := &Histogram{}
	if h.count <= earlier.count {
		return gained
	}
	gained.cover(bucketOf(h.min), bucketOf(h.max))
	gained.Add(h)
	for bucket, n := range earlier.occupied {
		if at := bucket - gained.first; uint(at) < uint(len(gained.counts)) {
			gained.counts[at] -= n
		}
	}
	gained.count = h.count - earlier.count
	gained.sum = h.sum - earlier.sum
	least, greatest := h.max, h.min
	for value := range gained.Buckets() {
		least, greatest = min(least, value), max(greatest, value)
	}
	if earlier.count > 0 && h.min == earlier.min {
		gained.min = least
	}
	if h.max == earlier.max {
		gained.max = greatest
	}
	return gained
}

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
	text := make([]byte, 0, 512)
	last := 0
	for bucket, n := range h.occupied {
		if len(text) > 0 && bucket == last+1 {
			text = append(text, ',')
		} else {
			if len(text) > 0 {
				text = append(text, ' ')
			}
			text = append(strconv.AppendInt(text, int64(bucket), 10), ':')
		}
		text = strconv.AppendInt(text, n, 10)
		last = bucket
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
	buckets := packer{text: make([]byte, 0, len(stored.Buckets))}
	next, last := bucketOf(h.min), bucketOf(h.max)
	for run := range strings.FieldsSeq(stored.Buckets) {
		start, counts, _ := strings.Cut(run, ":")
		bucket, badStart := strconv.Atoi(start)
		for text := range strings.SplitSeq(counts, ",") {
			n, badCount := strconv.ParseInt(text, 10, 64)
			if badStart != nil || badCount != nil || n < 0 || h.count+n < 0 || bucket < next || bucket > last {
				return fmt.Errorf("a histogram has the bad run %.40q", run)
			}
			if n > 0 {
				buckets.add(bucket, n)
			}
			h.count += n
			bucket++
		}
		next = bucket
	}
	h.packed = packedBuckets(buckets.text)
	if h.count != stored.Count {
		return fmt.Errorf("a histogram counts %d samples, but its buckets hold %d", stored.Count, h.count)
	}
	return nil
}
