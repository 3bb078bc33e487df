package deploy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"rpclab/internal/base/hostport"
	"rpclab/internal/base/secret"
	"rpclab/internal/catalog"
	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/scenario"
)

// Server is one of a target's processes: its own, a replica of that, or a service.
type Server struct {
	Name      string // scenario.TheServer, or that of the replica or service
	PID       int    // 0 if it is not known
	Cgroup    string // to watch in place of the process, as a container's is
	Endpoints scenario.Endpoints
	Replica   *scenario.Replica // nil unless it is one

	// The rest is empty for a server that was running already.
	Address string // where it was seen to answer, if anywhere
	CPUs    []int  // to which it is pinned
	Runtime string // of a stack in another language
	// NoProfiles is why a stack has no pprof endpoint, if it cannot have one.
	NoProfiles error
	// Unwatchable is why it has no PID, as when its container runs in a virtual machine.
	Unwatchable error

	process   *process.Process  // of a container, only the engine's client
	container *startedContainer // nil for any other command
	killed    atomic.Bool
}

// Title names a server in a sentence.
func Title(name string) string {
	if name == scenario.TheServer {
		return "the server"
	}
	return "service " + name
}

// IsMain reports whether it is the target's own server, or a replica of that.
func (s *Server) IsMain() bool { return s.Name == scenario.TheServer || s.Replica != nil }

// Started reports whether the deployment started it.
func (s *Server) Started() bool { return s.process != nil }

// Exited reports whether it was started, and has ended.
func (s *Server) Exited() bool { return s.Started() && s.process.ExitError() != nil }

// Killed reports whether an event has sent it a signal that may end it, after which its end is no surprise.
func (s *Server) Killed() bool { return s.killed.Load() }

// launch starts one server, and waits until it is ready.
func (d *Deployment) launch(ctx context.Context, p scenario.Service) (_ *Server, err error) {
	s := &Server{Name: p.Name, Endpoints: p.Endpoints, Address: cmp.Or(p.Ready.Address, hostport.OfURL(p.Ready.URL))}
	if i := slices.IndexFunc(d.Target.Replicas, func(r scenario.Replica) bool { return r.Name == p.Name }); i >= 0 {
		s.Replica = &d.Target.Replicas[i]
	}
	if p.Ready.Address != "" && accepts(ctx, p.Ready.Address) == nil { // or we would measure a stranger
		return nil, fmt.Errorf("cannot start %s: something already listens on %s", Title(s.Name), p.Ready.Address)
	}
	command := processSpec(Title(s.Name), p.Start, p.Env, nil)
	command.Sought = p.Ready.Log
	command.CPUs, command.MemoryNode, err = place(&p.Process, d.options.Cores.Server)
	if err != nil {
		return nil, fmt.Errorf("cannot pin %s: %w", Title(s.Name), err)
	}
	s.CPUs = command.CPUs
	if p.IsStack {
		if err := s.configureStack(ctx, &command, p.Served, d.options); err != nil {
			return nil, err
		}
	}
	s.container, err = prepareContainer(ctx, &command)
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", Title(s.Name), err)
	}
	s.process, err = process.Start(command)
	if err != nil {
		if s.container != nil {
			s.container.release()
		}
		return nil, err
	}
	s.PID = s.process.PID()
	d.Servers = append(d.Servers, s)
	return s, s.awaitReady(ctx, &p.Process)
}

func (s *Server) awaitReady(ctx context.Context, p *scenario.Process) error {
	ctx, cancel := context.WithTimeoutCause(ctx, p.ReadyTimeout, fmt.Errorf("its ready-timeout of %v has passed", p.ReadyTimeout))
	defer cancel()
	if s.container != nil {
		if err := s.adoptContainer(ctx, p); err != nil {
			return err
		}
	}
	return s.process.Await(ctx, func(ctx context.Context) error {
		switch ready := p.Ready; {
		case ready.Address != "" && s.container != nil:
			return s.container.accepts(ctx, ready.Address)
		case ready.Address != "":
			return accepts(ctx, ready.Address)
		case ready.URL != "":
			return answers(ctx, ready.URL)
		case ready.Command.Args != nil:
			return process.Run(ctx, processSpec("the ready command", ready.Command, p.Env, nil))
		}
		return s.process.CheckLogged(ctx)
	})
}

// stop ends a server that was started. Only the removal of a container can fail.
func (s *Server) stop() error {
	if s.container == nil {
		s.process.Stop()
		return nil
	}
	s.container.thaw()
	s.process.Stop() // the client passes the request on
	if err := s.container.remove(); err != nil {
		return fmt.Errorf("stopping %s: %w", Title(s.Name), err)
	}
	return nil
}

func accepts(ctx context.Context, address string) error {
	network := "tcp"
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		conn.Close()
	}
	return err
}

func answers(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return fmt.Errorf("%s is not a valid URL", secret.URL(url))
	}
	// The server is our own child, and only its being up is in question.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode >= 400 {
		return fmt.Errorf("%s answers %d", secret.URL(url), response.StatusCode)
	}
	return nil
}

// switchedProfiles cost a Go server work, so a stack keeps them only when told to.
var switchedProfiles = []string{"mutex", "block", scenario.ProfileTiming}

// configureStack finishes the command of a stack, and chooses its endpoints.
func (s *Server) configureStack(ctx context.Context, command *process.Spec, served scenario.Served, options Options) error {
	stack, _ := catalog.Find(served.Stack)
	s.Endpoints.Pprof, s.Endpoints.Metrics = "", ""
	if stack.OtherRuntime() {
		return s.useOtherRuntime(ctx, command, stack, served, options)
	}
	if !options.Endpoints {
		return nil
	}
	kinds := slices.DeleteFunc(slices.Clone(options.Profiles), func(kind string) bool { return !slices.Contains(switchedProfiles, kind) })
	if len(kinds) > 0 {
		command.Command = append(slices.Clip(command.Command), "--profile", strings.Join(kinds, ","))
	}
	if catalog.Processes(served.Settings) > 1 { // one runtime's metrics would be divided by the calls of all
		s.NoProfiles = errors.New("a profile is of one process, and this stack has several")
		return nil
	}
	address, err := freeAddress()
	s.Endpoints.Pprof = "http://" + address + "/debug/pprof"
	s.Endpoints.Metrics = "http://" + address + "/metrics"
	command.Command = append(slices.Clip(command.Command), "--debug", address)
	return err
}

// useOtherRuntime puts a stack's own program in place of rpclab serve, so that what is measured is that program alone.
func (s *Server) useOtherRuntime(ctx context.Context, command *process.Spec, stack catalog.Stack, served scenario.Served, o Options) error {
	s.NoProfiles = errors.New("profiles other than cpu and gc need Go's pprof, and this stack is not written in Go")
	launch := runtimes.Launch{Listen: served.Address, Settings: served.Settings, CPUs: command.CPUs}
	if o.Endpoints && stack.HasMetrics() {
		address, err := freeAddress()
		if err != nil {
			return err
		}
		launch.Metrics = address
		s.Endpoints.Metrics = "http://" + address + "/metrics"
	}
	program, err := runtimes.Command(ctx, stack, launch)
	s.Runtime = program.Runtime
	if catalog.Processes(served.Settings) > 1 { // rpclab serve stays, as their parent, and prints the URL once all listen
		command.Sought = "://" + served.Address
		return err
	}
	command.Command = program.Command
	command.Dir = program.Dir
	command.Env = slices.Concat(program.Env, command.Env)
	return err
}
