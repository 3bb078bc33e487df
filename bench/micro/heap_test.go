package micro

import (
	"fmt"
	"sync"
	"testing"
)

type value [8]int64

// The two are not inlined, or the compiler would see that neither value needs the heap.

//go:noinline
func byValue(n int64) value { return value{n} }

//go:noinline
func byPointer(n int64) *value { return &value{n} }

func BenchmarkValue(b *testing.B) {
	b.Run("on=stack", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			byValue(1)
		}
	})
	b.Run("on=heap", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			byPointer(1)
		}
	})
}

func TestOnlyThePointerEscapes(t *testing.T) {
	onStack := testing.AllocsPerRun(100, func() { byValue(1) })
	onHeap := testing.AllocsPerRun(100, func() { byPointer(1) })
	if onStack != 0 || onHeap != 1 {
		t.Errorf("got %v allocations by value and %v by pointer, want 0 and 1", onStack, onHeap)
	}
}

//go:noinline
func newBuffer(size int) []byte { return make([]byte, size) }

func fromHeap(size int) func() { return func() { newBuffer(size)[0]++ } }

func fromPool(size int) func() {
	pool := sync.Pool{New: func() any { return new(newBuffer(size)) }}
	return func() {
		buffer := pool.Get().(*[]byte)
		(*buffer)[0]++
		pool.Put(buffer)
	}
}

// BenchmarkBuffer gets a buffer and gives it up. What a program would write into it is left out.
func BenchmarkBuffer(b *testing.B) {
	for _, size := range []int{1000, 32_000} {
		run := func(source string, use func()) {
			b.Run(fmt.Sprintf("size=%d/from=%s", size, source), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					use()
				}
			})
		}
		run("heap", fromHeap(size))
		run("pool", fromPool(size))
	}
}

func TestOnlyThePoolReusesBuffers(t *testing.T) {
	// Under the race detector a pool drops one buffer in four, which AllocsPerRun rounds down to none.
	fresh := testing.AllocsPerRun(1000, fromHeap(1000))
	pooled := testing.AllocsPerRun(1000, fromPool(1000))
	if fresh != 1 || pooled != 0 {
		t.Errorf("got %v allocations without a pool and %v with one, want 1 and 0", fresh, pooled)
	}
}
