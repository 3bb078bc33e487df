package terminal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"rpclab/internal/report/digest"
	"rpclab/internal/testserver/seeded"
)

func TestWrapFitsAndLosesNothing(t *testing.T) {
	unspaced := strings.NewReplacer(" ", "").Replace
	seeded.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("ab  µ混\n"))).Draw(t, "text")
		width := rapid.IntRange(2, 20).Draw(t, "width")
		lines := wrap(text, width)
		if slices.ContainsFunc(lines, func(line string) bool { return uniseg.StringWidth(line) > width }) ||
			unspaced(strings.Join(lines, "")) != unspaced(digest.Clean(text)) {
			t.Fatalf("got %q", lines)
		}
	})
}

func TestRows(t *testing.T) {
	var got strings.Builder
	if err := Rows(&got, [][]string{{"name", "about"}, {"混雑混", "a\nb", "more"}, {"x", ""}}); err != nil {
		t.Fatal(err)
	}
	if want := "name    about\n混雑混  a\\nb   more\nx\n"; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

var running = Status{
	Label: "grpc://127.0.0.1:50051/shop.Orders/Get", Elapsed: 1500 * time.Millisecond, Done: 0.5,
	OK: 91_800, Failed: 2, RPS: 61_234, P50: time.Millisecond, P99: 2500 * time.Microsecond,
}

func TestStatusFitsTheTerminal(t *testing.T) {
	for width, want := range map[int]string{
		120: "grpc://127.0.0.1:50051/shop.Orders/Get   50%  1.5 s  91,800 ok  2 failed  61,200 req/s  p50 1.00 ms  p99 2.50 ms",
		103: "grpc://127.0.0.1:50051/shop.…   50%  1.5 s  91,800 ok  2 failed  61,200 req/s  p50 1.00 ms  p99 2.50 ms",
		50:  "grpc://127.0.0.1:50051/…   50%  1.5 s  91,800 ok",
		4:   "grpc",
	} {
		if got := running.line(width); got != want {
			t.Errorf("in %d columns: got %q, want %q", width, got, want)
		}
	}
}

func TestProgressOverwritesItself(t *testing.T) {
	var screen strings.Builder
	p := &Progress{w: &screen, columns: func() int { return 80 }}
	p.Show(Status{Label: "longer"})
	p.Show(Status{Label: "a", Done: 1})
	p.Clear()
	p.Clear()
	want := "\rlonger    0%  0.0 s  0 ok" + "\ra  100%  0.0 s  0 ok     " + "\r" + strings.Repeat(" ", 27) + "\r"
	if screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
}

func TestProgressIsSilentOffATerminal(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p := NewProgress(file)
	p.Show(running)
	p.Clear()
	if got, err := os.ReadFile(file.Name()); err != nil || len(got) > 0 {
		t.Errorf("got %q (%v)", got, err)
	}
}
