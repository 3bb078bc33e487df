package handler

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"rpclab/internal/catalog"
)

// farthest bounds a draw, as a multiple of the highest stated percentile.
const farthest = 10

// quantile returns the time that a share of the calls, from 0 to 1, do not exceed.
//
// It is log-normal from each stated percentile to the next, and so passes through them all. The
// nearest piece goes on below the first and above the last. The tail takes the place of the slowest
// draws, so it moves no percentile beneath it.
func quantile(s catalog.ServiceTime, share float64) time.Duration {
	if s.Tail > 0 && share > 1-s.Tail {
		return s.TailDelay
	}
	type point struct{ share, time float64 }
	from := point{0.5, float64(s.P50)}
	to := point{0.95, float64(s.P95)}
	switch p99 := (point{0.99, float64(s.P99)}); {
	case s.P95 == 0 && s.P99 == 0:
		return s.P50
	case s.P95 == 0:
		to = p99
	case s.P99 != 0 && share > to.share:
		from, to = to, p99
	}
	along := (normalScore(share) - normalScore(from.share)) / (normalScore(to.share) - normalScore(from.share))
	drawn := min(from.time*math.Pow(to.time/from.time, along), farthest*float64(max(s.P95, s.P99)))
	if s.Tail > 0 {
		drawn = min(drawn, float64(s.TailDelay))
	}
	return time.Duration(math.Round(drawn))
}

func normalScore(share float64) float64 { return math.Sqrt2 * math.Erfinv(2*share-1) }

// draws is one seeded sequence of service times, which calls take in turn.
type draws struct {
	times  catalog.ServiceTime
	mu     sync.Mutex
	random *rand.Rand
}

func newDraws(s catalog.ServiceTime, seed uint64) *draws {
	return &draws{times: s, random: rand.New(rand.NewPCG(seed, 0))}
}

func (d *draws) next() time.Duration {
	d.mu.Lock()
	share := d.random.Float64()
	d.mu.Unlock()
	return quantile(d.times, share)
}
