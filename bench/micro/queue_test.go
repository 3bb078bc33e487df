package micro

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

const capacity = 1024

// queue holds up to capacity values. It refuses, and never waits, when it is full or empty.
type queue interface {
	push(uint32) bool
	pop() (uint32, bool)
}

var queues = []struct {
	name string
	make func() queue
}{
	{"mutex", func() queue { return new(locked) }},
	{"channel", func() queue { return make(channel, capacity) }},
	{"ring", newRing},
}

type locked struct {
	sync.Mutex
	head, tail uint64
	slots      [capacity]uint32
}

func (q *locked) push(value uint32) bool {
	q.Lock()
	defer q.Unlock()
	if q.tail-q.head == capacity {
		return false
	}
	q.slots[q.tail%capacity] = value
	q.tail++
	return true
}

func (q *locked) pop() (uint32, bool) {
	q.Lock()
	defer q.Unlock()
	if q.head == q.tail {
		return 0, false
	}
	q.head++
	return q.slots[(q.head-1)%capacity], true
}

type channel chan uint32

func (q channel) push(value uint32) bool {
	select {
	case q <- value:
		return true
	default:
		return false
	}
}

func (q channel) pop() (uint32, bool) {
	select {
	case value := <-q:
		return value, true
	default:
		return 0, false
	}
}

func send(q queue, value uint32) {
	for !q.push(value) {
		runtime.Gosched()
	}
}

func receive(q queue) uint32 {
	for {
		if value, ok := q.pop(); ok {
			return value
		}
		runtime.Gosched()
	}
}

// BenchmarkQueue has four goroutines for each core, each of which sends a value and then receives one.
// ns/op is the inverse of their throughput. The percentiles are what one of them waits, a reading of the clock included.
func BenchmarkQueue(b *testing.B) {
	const timeEvery = 17 // reading the clock each time would thin the contention
	for _, kind := range queues {
		b.Run("kind="+kind.name, func(b *testing.B) {
			q := kind.make()
			var mu sync.Mutex
			var waits []time.Duration
			b.SetParallelism(4)
			b.RunParallel(func(pb *testing.PB) {
				var own []time.Duration
				for n, origin := 0, time.Now(); pb.Next(); n++ {
					if n%timeEvery > 0 {
						send(q, 1)
						receive(q)
						continue
					}
					began := time.Since(origin)
					send(q, 1)
					receive(q)
					own = append(own, time.Since(origin)-began)
				}
				mu.Lock()
				defer mu.Unlock()
				waits = append(waits, own...)
			})
			b.StopTimer()
			slices.Sort(waits)
			b.ReportMetric(float64(waits[len(waits)*99/100]), "p99-ns")
			b.ReportMetric(float64(waits[len(waits)*999/1000]), "p99.9-ns")
		})
	}
}

func TestAQueueKeepsItsOrderAndItsBound(t *testing.T) {
	for _, kind := range queues {
		q := kind.make()
		for lap := range uint32(3) {
			for i := range uint32(capacity + 1) {
				if taken := q.push(lap + i); taken != (i < capacity) {
					t.Fatalf("%s, lap %d: push %d gave %t", kind.name, lap, i, taken)
				}
			}
			for i := range uint32(capacity + 1) {
				if value, ok := q.pop(); ok != (i < capacity) || ok && value != lap+i {
					t.Fatalf("%s, lap %d: pop %d gave %d, %t", kind.name, lap, i, value, ok)
				}
			}
		}
	}
}

func TestUnderContentionEachValueArrivesOnceAndInOrder(t *testing.T) {
	const workers, each = 4, 50_000
	for _, kind := range queues {
		q := kind.make()
		var received [workers][]uint32
		var all sync.WaitGroup
		for w := range uint32(workers) {
			all.Go(func() {
				for i := range uint32(each) {
					send(q, w*each+i)
				}
			})
			all.Go(func() {
				for range each {
					received[w] = append(received[w], receive(q))
				}
			})
		}
		all.Wait()
		seen := make([]bool, workers*each)
		for _, values := range received {
			var latest [workers]uint32 // by sender
			for _, value := range values {
				if seen[value] || value < latest[value/each] {
					t.Fatalf("%s: %d came twice, or after %d", kind.name, value, latest[value/each])
				}
				seen[value], latest[value/each] = true, value
			}
		}
	}
}

func TestAStalledGoroutineHoldsUpNoOtherInTheRing(t *testing.T) {
	r := newRing().(*ring)
	r.push(1)
	r.tail.Store(0) // as if the sender had filled its slot, and then lost its core
	if !r.push(2) {
		t.Fatal("the second push was refused")
	}
	first, _ := r.pop()
	r.head.Store(0)
	if second, _ := r.pop(); first != 1 || second != 2 {
		t.Errorf("got %d and %d", first, second)
	}
}
