package lab

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/internal/observe/kernel"
	"rpclab/internal/observe/probe"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// probes are those that a trial asks for.
type probes struct {
	watches bool     // with the cheap ones
	slow    []string // kinds of profile
}

func (p probes) of(kinds ...string) []string {
	return slices.DeleteFunc(slices.Clone(p.slow), func(kind string) bool { return !slices.Contains(kinds, kind) })
}

func (p probes) has(kind string) bool { return slices.Contains(p.slow, kind) }

// equip has a stack serve its endpoints, and switch on what is asked for.
func (p probes) equip(stack scenario.Process) (scenario.Process, error) {
	if !stack.IsStack || !p.watches {
		return stack, nil
	}
	if isOtherRuntime(stack.Served) {
		return withMetrics(stack)
	}
	if kinds := p.of("mutex", "block", scenario.ProfileTiming); len(kinds) > 0 {
		stack.Start.Args = append(slices.Clip(stack.Start.Args), "--profile", strings.Join(kinds, ","))
	}
	if severalProcesses(stack.Served) { // one runtime's figures would be divided by the calls of all
		stack.Pprof, stack.Metrics = "", ""
		return stack, nil
	}
	port, err := process.FreePort()
	address := "127.0.0.1:" + strconv.Itoa(port)
	stack.Pprof = "http://" + address + "/debug/pprof"
	stack.Metrics = "http://" + address + "/metrics"
	stack.Start.Args = append(slices.Clip(stack.Start.Args), "--debug", address)
	return stack, err
}

// watch is the probes on one server. Each is nil if it was not asked for, or cannot work.
type watch struct {
	pid       int // 0 if it is not known
	endpoints scenario.Endpoints

	probe   *probe.Process
	blind   error // why there is no probe
	gone    bool  // it ended in the window
	scraper *scrape.Watcher
	kinds   []string // that pprof is to give
	capture *scrape.Capture
	tracer  *kernel.Tracer
	// lacks are why the others cannot work, each with its remedy.
	lacks []error

	address  string // where it answered once it was started, if that is known
	standsIn error  // why the command that was started is not the server
	witness  *probe.Witness
	disowned bool // it did not serve the latest window's load
	// ownsPage is true if it answers at its endpoints itself, and stranger is why those are not the server's.
	ownsPage   bool
	pageOwners []pageOwner
	stranger   error
}

// attach comes before any connection, so that memory is idle and the kernel sees each one open.
func (s *server) attach(asked probes, target *scenario.Target) {
	if s.pid != 0 && asked.watches {
		s.probe, s.blind = probe.Attach(s.pid)
	}
	s.attachReplica(target)
	s.attachWitness(target)
	if !asked.watches {
		return
	}
	if e := s.endpoints; e.Pprof+e.Metrics != "" {
		s.scraper = scrape.New(scrape.Config{Pprof: e.Pprof, Metrics: e.Metrics, Series: e.Series, Sought: e.Sought})
		if s.name == scenario.TheServer && !target.IsStack {
			s.attachPageOwners()
		}
	}
	own := s.isOwn() // a service need not be written in Go
	switch kinds := asked.of(scrape.Kinds...); {
	case s.endpoints.Pprof != "":
		s.kinds = kinds
	case len(kinds) == 0 || !own:
	case s.runtime != "":
		s.lacks = append(s.lacks, errors.New("profiles come from Go's pprof, and this stack is not written in Go"))
	case severalProcesses(target.Served):
		s.lacks = append(s.lacks, errors.New("a profile is of one process, and this stack has several"))
	default:
		s.lacks = append(s.lacks, errors.New("profiles come from Go's pprof endpoint, so give its address with --pprof"))
	}
	options := kernel.Options{Syscalls: asked.has(scenario.ProfileSyscalls), TCP: asked.has(scenario.ProfileTCP)}
	switch {
	case !options.Syscalls && !options.TCP:
	case s.pid == 0:
		s.lacks = append(s.lacks, errors.New("the kernel traces a process on this machine, so give its id with --pid"))
	case s.probe == nil:
		s.lacks = append(s.lacks, errors.New("the kernel cannot trace a process that cannot be watched"))
	default:
		if own && s.process != nil {
			options.Ports = ports(s.replica.addresses(target.Groups[0].Addresses)...)
			options.Except = ports(hostOf(s.endpoints.Pprof), hostOf(s.endpoints.Metrics))
		}
		var err error
		if s.tracer, err = kernel.Start(s.probe.PIDs(), options); err != nil {
			s.lacks = append(s.lacks, err)
		}
	}
}

// hostOf returns a URL's HOST:PORT, or nothing.
func hostOf(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" {
		return ""
	}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

func ports(addresses ...string) (all []int) {
	for _, address := range addresses {
		_, text, _ := net.SplitHostPort(address)
		if port, err := strconv.Atoi(text); err == nil {
			all = append(all, port)
		}
	}
	return all
}

func (w *watch) detach() {
	if w.witness != nil {
		w.witness.Close()
	}
	if w.tracer != nil {
		w.tracer.Close()
	}
}

// each does a task that may wait on a server for all of them at once.
func (all servers) each(task func(*server)) {
	var running sync.WaitGroup
	for _, s := range all {
		running.Go(func() { task(s) })
	}
	running.Wait()
}

// begin opens the window. What costs a server work comes first, so that it is in none of its figures.
func (all servers) begin(ctx context.Context, planned time.Duration) {
	all.each(func(s *server) {
		if len(s.kinds) > 0 {
			s.capture = s.scraper.Profile(ctx, s.kinds, planned)
		}
		if s.scraper != nil {
			s.scraper.Begin(ctx)
		}
	})
	for _, s := range all {
		s.beginWitnesses()
	}
	for _, s := range all {
		if s.tracer != nil {
			s.tracer.Begin()
		}
		if s.probe != nil {
			s.replica.begin()
			s.probe.Begin()
		}
	}
}

// end puts the processes' figures of the window into the trial, or says why there are none.
func (all servers) end(t *result.Trial, origin time.Time) {
	for _, s := range all {
		s.disowned = false
		err := s.blind
		var used *result.Process
		if s.probe != nil {
			used, err = s.probe.End()
			s.gone = errors.Is(err, probe.ErrEnded)
			used, err = s.replica.settle(used, err)
		}
		if used != nil && s.standsIn != nil {
			s.replica.disown()
			used, err = nil, s.standsIn
		}
		if err != nil {
			s.explainAbsence(t, err)
		}
		s.store(t, used, origin)
	}
	all.endJoint(origin)
}

// soFar is end for a window that stays open, and gives only CPU and memory. It may be called while the load runs.
func (all servers) soFar(t *result.Trial, origin time.Time) {
	for _, s := range all {
		if s.probe != nil && s.standsIn == nil && s.replica == nil {
			s.store(t, s.probe.SoFar(), origin)
		}
	}
	if joint := all.joint(); joint != nil {
		t.Server = joint.SoFar()
		t.Server.TimeSeries.Shift(joint.Began().Sub(origin).Seconds())
	}
}

func (s *server) store(t *result.Trial, used *result.Process, origin time.Time) {
	if used == nil {
		return
	}
	used.TimeSeries.Shift(s.probe.Began().Sub(origin).Seconds())
	used.CPUs = s.cpus
	switch {
	case s.replica != nil: // recordProxy adds them up
	case s.name == scenario.TheServer:
		t.Server = used
	case t.Services == nil:
		t.Services = map[string]result.Process{s.name: *used}
	default:
		t.Services[s.name] = *used
	}
}
