// Package observe watches a target's servers over a window: from outside by their process ids, by their own
// endpoints, and through the kernel.
//
// A metric belongs to the process that did the work. What cannot be read, or was not the server's, is absent,
// with a warning that says why. A window is independent of any load: it may span one or many, and the windows
// of several watches may be open at once.
package observe

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"rpclab/internal/observe/probe"
	"rpclab/internal/observe/scrape"
	"rpclab/result"
)

// Role is what a server is to its target.
type Role int

// The roles. Only a Main server must serve the load: the others may rightly be idle.
const (
	Service Role = iota
	Main
	// A Replica is one of several that together are the main server.
	Replica
)

// Server describes a process to watch.
type Server struct {
	Name  string // in a result
	Title string // in a sentence
	Role  Role
	PID   int   // 0 if it is not known
	CPUs  []int // to which it is pinned
	// Cgroup, if set, is watched in place of the process and its children.
	Cgroup string
	// Found, if set, is the search for a server that nobody named. Shared is true if another target's found the same.
	Found  *Found
	Shared bool
	// Unwatchable is why a server that was started has no PID.
	Unwatchable error

	Endpoints scrape.Config
	// NoProfiles, if set, is why it cannot have a pprof endpoint.
	NoProfiles error

	// Exited is nil unless rpclab started it. ReadyAt is where it was then seen to answer, if anywhere.
	Exited  func() bool
	ReadyAt string
	// Serves are addresses at which it takes the load, and Loaded all to which the target's load is to go.
	Serves, Loaded []string
	// Signals counts those that events are to send it.
	Signals int
}

// Options say what to watch with.
type Options struct {
	// Off leaves all servers unwatched.
	Off bool
	// Profiles are of scrape.Kinds, or gc. Any other is ignored.
	Profiles []string
	// Syscalls and TCP have the kernel trace those.
	Syscalls, TCP bool
	// ReadProfiles sums up what a server's pprof gave, with its times counted from origin. It may be called for several at once.
	ReadProfiles func(server string, captured scrape.Captured, origin time.Time) (*result.Profiles, []error)
}

// Watch is the probes on one target's servers. Each window is Begin, End and Collect, in that order.
// Only SoFar, BeforeKill and StandsIn may be called from other goroutines, while a window is open.
type Watch struct {
	options Options
	servers []*watched
	// joint watches all replicas as one, to count the pages that they share once. It is nil unless each is watched.
	joint     *probe.Process
	jointUsed *result.Process
	origin    time.Time // of the latest window's time series
}

// Check refuses a cgroup, or else a process id, that cannot be watched on a system where some can.
func Check(pid int, cgroup string) error {
	if _, err := (&Server{PID: pid, Cgroup: cgroup}).open(); !errors.Is(err, probe.ErrUnsupported) {
		return err
	}
	return nil
}

// Attach comes before any connection, so that memory is idle and the kernel sees each one open. The caller must call Close.
func Attach(options Options, servers ...Server) *Watch {
	w := &Watch{options: options}
	for _, s := range servers {
		w.Add(s)
	}
	var pids []int
	for _, s := range w.servers {
		if s.Role != Replica {
			continue
		}
		if s.probe == nil || s.identity.standsIn != nil || s.Cgroup != "" { // a cgroup is charged for a shared page once already
			return w
		}
		pids = append(pids, s.PID)
	}
	if pids != nil {
		w.joint, _ = probe.Attach(pids[0], pids[1:]...) // it fails only if one has ended, which ends the trial
	}
	return w
}

// Add attaches to a service that started later.
func (w *Watch) Add(s Server) { w.servers = append(w.servers, attach(s, w.options)) }

// Close ends all sampling and tracing.
func (w *Watch) Close() {
	for _, s := range w.servers {
		s.close()
	}
}

// Begin opens a window of about that length. What costs a server work comes first, so that it is in none of its metrics.
func (w *Watch) Begin(ctx context.Context, planned time.Duration) {
	w.each(func(s *watched) { s.beginEndpoints(ctx, planned) })
	for _, s := range w.servers {
		s.identity.begin()
	}
	if w.joint != nil {
		w.joint.Begin()
	}
	for _, s := range w.servers {
		s.beginCounters()
	}
}

// End closes the window of the processes' CPU and memory, and waits on none of them. Time series will count from origin.
func (w *Watch) End(origin time.Time) {
	w.origin = origin
	for _, s := range w.servers {
		s.endCounters(origin)
	}
	if w.joint != nil {
		used, _ := w.joint.End() // if events have ended them all, their own peaks are summed
		w.jointUsed = fromOrigin(used, w.joint, origin)
	}
}

// Load is what a window's load shows of where it went.
type Load = probe.Load

// Collect closes the window of the other probes, and returns all that it showed. They bound their own waits,
// and do not end with ctx, so an interrupted trial keeps its metrics too.
func (w *Watch) Collect(ctx context.Context, load Load) *Observation {
	ctx = context.WithoutCancel(ctx)
	for _, s := range w.servers {
		s.confirm(load)
	}
	w.each(func(s *watched) { s.collect(ctx, w.options, w.origin) })
	o := &Observation{}
	for _, s := range w.servers {
		o.addUsage(s, s.window.used)
		if s.window.absent != nil {
			o.explainAbsence(s)
		}
	}
	if together := result.Together(o.Replicas); together != nil {
		o.Server = together
		if w.jointUsed != nil {
			together.SetMemory(w.jointUsed)
		}
	}
	for _, s := range w.servers {
		o.addInsight(s)
	}
	return o
}

// SoFar returns the CPU and memory of the window that is open.
func (w *Watch) SoFar(origin time.Time) *Observation {
	o := &Observation{Server: soFar(w.joint, origin)}
	for _, s := range w.servers {
		if s.Role != Replica && s.isTrusted() {
			o.addUsage(s, soFar(s.probe, origin))
		}
	}
	return o
}

func soFar(p *probe.Process, origin time.Time) *result.Process {
	if p == nil {
		return nil
	}
	return fromOrigin(p.SoFar(), p, origin)
}

// fromOrigin has the time series that a probe took count from origin. used may be nil.
func fromOrigin(used *result.Process, p *probe.Process, origin time.Time) *result.Process {
	if used != nil {
		used.Shift(p.Began().Sub(origin).Seconds())
	}
	return used
}

// Footprint returns the main server's resident bytes and open files now. Either is 0 if it cannot be read. No window may be open.
func (w *Watch) Footprint() (rss uint64, files int) {
	if p := w.mainProbe(); p != nil {
		return p.Footprint()
	}
	return 0, 0
}

// Reserved follows [Watch.Footprint], and returns the bytes that the same processes may write to, touched or not.
func (w *Watch) Reserved() uint64 {
	if p := w.mainProbe(); p != nil {
		return p.Reserved()
	}
	return 0
}

// mainProbe covers the main server, or all its replicas, and nothing else. It may be nil.
func (w *Watch) mainProbe() *probe.Process {
	if w.joint != nil {
		return w.joint
	}
	if s := w.main(); s != nil && !s.Shared {
		return s.probe
	}
	return nil
}

// main returns nil where there are replicas.
func (w *Watch) main() *watched {
	if i := slices.IndexFunc(w.servers, func(s *watched) bool { return s.Role == Main }); i >= 0 {
		return w.servers[i]
	}
	return nil
}

// Roots returns a process of the main server, or of each replica, as far as they are known.
func (w *Watch) Roots() (pids []int) {
	for _, s := range w.servers {
		switch {
		case s.Role == Service:
		case s.probe != nil:
			pids = append(pids, s.probe.Root())
		case s.PID != 0:
			pids = append(pids, s.PID)
		}
	}
	return pids
}

// CPU reads the CPU clocks of all the servers that are watched, and is false if none is. Only the difference of two readings
// means anything, and it is too low if a process ended between them.
func (w *Watch) CPU() (total time.Duration, watched bool) {
	for _, s := range w.servers {
		if s.isTrusted() {
			total += s.probe.CPU()
			watched = true
		}
	}
	return total, watched
}

// BeforeKill keeps what a replica has used so far, as a process that has ended tells nothing.
func (w *Watch) BeforeKill(server string) { w.find(server).checkpoints.take() }

// StandsIn returns why the command that was started for a server is not that server itself, if it is not.
func (w *Watch) StandsIn(server string) error { return w.find(server).identity.standsIn }

func (w *Watch) find(name string) *watched {
	return w.servers[slices.IndexFunc(w.servers, func(s *watched) bool { return s.Name == name })]
}

// each does a task that may wait on a server for all of them at once.
func (w *Watch) each(task func(*watched)) {
	var running sync.WaitGroup
	for _, s := range w.servers {
		running.Go(func() { task(s) })
	}
	running.Wait()
}

// A compiler can take a core's time for many seconds and gain nothing until it ends, which throughput
// alone would take for steady. It is at rest once it has used under restingShare of each of restingSteps.
// The JVM counts a method's time only once it is compiled, which on a shared core can take two steps.
const (
	restingShare = 0.05
	restingSteps = 4
)

// CompilersAtRest follows the JIT compilers of the servers whose metrics give their time. The function that it
// returns is for after each step of a warm-up, and reports whether all are at rest.
func (w *Watch) CompilersAtRest(step time.Duration) func(context.Context) bool {
	compiled := map[*watched]float64{} // seconds
	busyFor := 0                       // how many more steps must be quiet
	return func(ctx context.Context) bool {
		busyFor = max(busyFor-1, 0)
		for _, s := range w.servers {
			if s.scraper == nil {
				continue
			}
			if seconds, ok := s.scraper.Compiled(ctx); ok {
				if seconds-compiled[s] > restingShare*step.Seconds() {
					busyFor = restingSteps
				}
				compiled[s] = seconds
			} else if _, hasTold := compiled[s]; hasTold { // too busy to answer, which is no sign of rest
				busyFor = max(busyFor, 1)
			}
		}
		return busyFor == 0
	}
}
