package probe

import (
	"bufio"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"rpclab/result"
)

func blocks(bytes uint64) int { return int((bytes + block/2) / block) }

// The shell forks without exec, as a pre-fork server does and Go cannot. Each line of input adds four workers.
const preFork = `exec 3<&0 4<"$0"; x=$(head -c 67108864 /dev/zero | tr '\0' a); echo
while read _; do for _ in 1 2 3 4; do { read _ <&4; } & done; echo; done`

func TestPagesFromBeforeAForkCountOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	never, lifeline := must2(os.Pipe())
	defer lifeline.Close()
	cmd := exec.Command("sh", "-c", preFork, "/dev/fd/5")
	cmd.ExtraFiles = []*os.File{nil, nil, never}
	orders := must(cmd.StdinPipe())
	answers := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	defer func() { _ = cmd.Wait() }()
	defer orders.Close()
	fork := func() {
		must(orders.Write([]byte("\n")))
		answers.Scan()
	}
	answers.Scan()
	alone := must(Attach(cmd.Process.Pid)).idleRSS

	fork()
	p := must(Attach(cmd.Process.Pid))
	p.Begin()
	fork()
	time.Sleep(3 * sampleInterval)
	soFar := p.SoFar()
	used := must(p.End())
	held, _ := p.Footprint()
	series := used.TimeSeries[result.SeriesRSS].Values
	if n := len(p.PIDs()); n != 9 || alone < block {
		t.Fatalf("%d processes, of which the first had %d bytes", n, alone)
	}
	for what, got := range map[string]uint64{
		"idle": used.RSSIdleBytes, "peak": used.RSSPeakBytes, "peak so far": soFar.RSSPeakBytes, "footprint": held,
		"highest reading": uint64(slices.Max(series)), "lowest reading": uint64(slices.Min(series)),
	} {
		if blocks(got) != blocks(alone) {
			t.Errorf("%s is %d, and one process alone had %d", what, got, alone)
		}
	}
}

func must2[A, B any](a A, b B, err error) (A, B) { return must(a, err), b }

func TestAFileThatReplicasMapCountsOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	file := filepath.Join(t.TempDir(), "model")
	must(0, os.WriteFile(file, make([]byte, block), 0o600))
	first, _ := watch(t)
	second, _ := watch(t)
	p := must(Attach(first.cmd.Process.Pid, second.cmd.Process.Pid))
	p.Begin()
	first.do("map "+file, "hold")
	second.do("map "+file, "hold")
	used := must(p.End())
	if got := blocks(used.RSSPeakBytes - used.RSSIdleBytes); got != 3 || used.RSSFileBytes < block || used.RSSFileBytes >= 2*block {
		t.Errorf("memory rose by %d blocks, want 3; files are %d bytes", got, used.RSSFileBytes)
	}

	p.Begin()
	first.stop()
	if _, err := p.End(); err != nil {
		t.Errorf("with one copy left: %v", err)
	}
}

func TestPagesAtSeveralAddressesCountOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	for name, orders := range map[string][]string{"alone": nil, "with a child": {"fork"}} {
		t.Run(name, func(t *testing.T) {
			s, before := watch(t, orders...)
			s.do("alias")
			p := must(Attach(s.cmd.Process.Pid))
			p.Begin()
			s.do("alias")
			time.Sleep(2 * sampleInterval)
			used := must(p.End())
			idle := blocks(used.RSSIdleBytes - before.idleRSS)
			peak := blocks(used.RSSPeakBytes - before.idleRSS)
			if idle != 1 || peak != 2 {
				t.Errorf("it had %d blocks when idle and %d at its peak, want 1 and 2", idle, peak)
			}
		})
	}
}

func TestResidentBetweenWalks(t *testing.T) {
	const mb = 1 << 20
	worker := memory{anon: 100 * mb, mapped: 10 * mb, walked: true, share: share{anon: 50 * mb, wholeAnon: 100 * mb, file: 5 * mb}}
	grown, mapping := worker, worker
	grown.anon += 30 * mb
	mapping.mapped += 30 * mb
	// One's program is also an outsider's, and the other's is its own.
	stack := memory{mapped: 40 * mb, walked: true, share: share{file: 20 * mb, whole: 40 * mb}}
	broker := memory{mapped: 30 * mb, walked: true, share: share{file: 30 * mb, whole: 30 * mb, privateClean: 30 * mb}}
	hidden := func(anon int64) memory { return memory{anon: anon, mapped: 10 * mb, hidden: fs.ErrPermission} }
	for name, c := range map[string]struct {
		all  []memory
		want uint64 // in MiB; 0 for unknown
	}{
		"as walked":             {[]memory{worker, worker}, 110},
		"both allocate":         {[]memory{grown, grown}, 170},
		"both touch one file":   {[]memory{mapping, mapping}, 140},
		"one is forked":         {[]memory{worker, worker, {anon: 100 * mb}}, 110},
		"two programs":          {[]memory{stack, broker}, 70},
		"one is left":           {[]memory{worker}, 110},
		"one hidden":            {[]memory{hidden(100 * mb)}, 110},
		"hidden, and one small": {[]memory{hidden(100 * mb), hidden(mb)}, 111},
		"hidden, and large":     {[]memory{hidden(100 * mb), hidden(100 * mb)}, 0},
	} {
		var members []*member
		for _, m := range c.all {
			members = append(members, &member{memory: m})
		}
		var s shares
		used := &result.Process{RSSPeakBytes: s.resident(members)}
		if err := s.report(used); used.RSSPeakBytes != c.want*mb || (err != nil) != (c.want == 0) {
			t.Errorf("%s: got %d MiB and %v, want %d", name, used.RSSPeakBytes/mb, err, c.want)
		}
	}
}

func TestALargeServerIsWalkedSeldom(t *testing.T) {
	_, p := watch(t, "fork")
	walkedAt := p.shares.walkedAt
	p.tree.members[0].memory.anon = 1 << 40
	p.shares.inWindow(p.tree.members)
	p.shares.atEdge(p.tree.members)
	if walkedAt.IsZero() || p.shares.walkedAt != walkedAt {
		t.Errorf("it was walked at %v, and then at %v", walkedAt, p.shares.walkedAt)
	}
}

func FuzzParseShare(f *testing.F) {
	f.Add(must(os.ReadFile("/proc/self/smaps_rollup")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := parseShare(text); err != nil && s != (share{}) {
			t.Errorf("%+v, with %v", s, err)
		}
	})
}
