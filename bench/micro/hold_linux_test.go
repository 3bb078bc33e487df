package micro

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/prometheus/procfs"
)

const (
	held = 1000
	// holdVariable names the starter with which this binary, as a child, is to hold that many.
	holdVariable = "MICRO_HOLD"
)

func TestMain(m *testing.M) {
	for _, kind := range starters {
		if kind.name == os.Getenv(holdVariable) {
			if err := hold(kind.start); err != nil {
				log.Fatal(err)
			}
			return
		}
	}
	m.Run()
}

// hold prints by how many bytes the process grew, and its threads.
func hold(start func(func())) error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	before, errBefore := self.ProcSMapsRollup()
	var started sync.WaitGroup
	started.Add(held)
	for range held {
		start(func() {
			started.Done()
			select {}
		})
	}
	started.Wait()
	after, errAfter := self.ProcSMapsRollup()
	stat, err := self.Stat()
	fmt.Println(int64(after.Anonymous)-int64(before.Anonymous), stat.NumThreads)
	return errors.Join(errBefore, errAfter, err)
}

// holdInChild uses a new process, since this one would reuse the memory of those that have ended.
func holdInChild(tb testing.TB, kind string) (bytes, threads int) {
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	child := exec.CommandContext(tb.Context(), self)
	child.Env = append(os.Environ(), holdVariable+"="+kind)
	child.Stderr = os.Stderr
	out, err := child.Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &bytes, &threads)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return bytes, threads
}

// BenchmarkHold gives the resident memory of one that waits. The kernel's own for a thread is not in it.
func BenchmarkHold(b *testing.B) {
	for _, kind := range starters {
		b.Run("kind="+kind.name, func(b *testing.B) {
			total := 0
			for b.Loop() {
				bytes, _ := holdInChild(b, kind.name)
				total += bytes
			}
			b.ReportMetric(0, "ns/op") // which would be that of a whole process
			b.ReportMetric(float64(total)/float64(b.N*held), "held-B")
		})
	}
}

func TestOnlyHeldThreadsAreThreads(t *testing.T) {
	for _, kind := range starters {
		if bytes, threads := holdInChild(t, kind.name); bytes < held || threads >= held != (kind.name == "thread") {
			t.Errorf("%d of kind %s took %d bytes and %d threads", held, kind.name, bytes, threads)
		}
	}
}
