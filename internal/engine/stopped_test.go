//go:build linux && !portable

package engine

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// TestGeneratorToBeStopped is the child process of the test below. It prints its longest stall.
func TestGeneratorToBeStopped(t *testing.T) {
	address := os.Getenv("STOPPED_ADDRESS")
	if address == "" {
		t.Skip("runs only as a child process")
	}
	load := counted(1, 1)
	if os.Getenv("STOPPED_LOOP") == "open" {
		load = atRate(2, time.Second)
	}
	from, to := offer(t, open(t, Config{Client: client{}, Connections: 2}, address), load).longestStall()
	fmt.Println(int64(from), int64(to))
}

func TestAWorkerThatIsStoppedInItsSleepHasStalled(t *testing.T) {
	t.Parallel()
	// The generator is stopped while it waits for its first response. It has work again only when that
	// is sent, in the closed loop, or when the second call falls due, in the open one.
	const asleep, workAt, resumed = 200 * ms, 500 * ms, 800 * ms
	for _, loop := range []string{"closed", "open"} {
		t.Run(loop, func(t *testing.T) {
			t.Parallel()
			started, done := make(chan *os.Process, 1), make(chan struct{})
			s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
				if n > 1 {
					return
				}
				child := <-started
				time.Sleep(asleep)
				_ = child.Signal(syscall.SIGSTOP)
				time.Sleep(workAt - asleep)
				if loop == "closed" {
					w.Header().Set("Content-Length", "0")
					_ = http.NewResponseController(w).Flush()
				}
				time.Sleep(resumed - workAt)
				_ = child.Signal(syscall.SIGCONT)
				close(done)
			})
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestGeneratorToBeStopped$")
			child.Env = append(os.Environ(), "STOPPED_ADDRESS="+s.address, "STOPPED_LOOP="+loop)
			out, _ := child.StdoutPipe()
			if err := child.Start(); err != nil {
				t.Fatal(err)
			}
			started <- child.Process
			var got struct{ From, To time.Duration }
			_, err := fmt.Fscan(out, &got.From, &got.To)
			_ = child.Wait()
			if err != nil {
				t.Fatal(err)
			}
			<-done
			if got.From < workAt-ms || got.To < resumed || got.To-got.From < (resumed-workAt)/2 {
				t.Errorf("got %v, want about %v to %v", got, workAt, resumed)
			}
		})
	}
}
