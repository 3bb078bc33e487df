package lab

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/deploy/process"
	"rpclab/internal/scenario"
)

// deathGrace is how long after its connections close a server may be seen to have ended.
const deathGrace = 250 * time.Millisecond

// server is a process that a trial watches: the target's own, or a service.
type server struct {
	name    string           // a service's, or scenario.TheServer
	process *process.Process // nil if it was already running
	watch
	cpus []int // where rpclab pinned it
	// runtime names that of a stack in another language.
	runtime string
	// killed is set once an event has signalled it, after which its end is no surprise.
	killed  atomic.Bool
	replica *replica // nil unless it is a copy
}

// servers are a trial's, in order of starting.
type servers []*server

func processSpec(name string, command scenario.Command, env []string, cpus []int) process.Spec {
	return process.Spec{Name: name, Command: command.Args, Dir: command.Dir, Env: env, CPUs: cpus}
}

// processes lists a target's services, and then its own process or the copies of that. All get the target's environment.
func processes(target *scenario.Target) (all []scenario.Service) {
	for _, service := range target.Services {
		service.Env = slices.Concat(target.Env, service.Env)
		all = append(all, service)
	}
	for _, c := range target.Replicas {
		all = append(all, c.Service)
	}
	if target.Replicas != nil {
		return all
	}
	return append(all, scenario.Service{Name: scenario.TheServer, Process: target.Process})
}

func title(name string) string {
	if name == scenario.TheServer {
		return "the server"
	}
	return "service " + name
}

// start starts a target's servers and readies them for load. The caller stops them, even after an error.
func (all *servers) start(ctx context.Context, target *scenario.Target, cpus []int, asked probes) (err error) {
	for _, p := range processes(target) {
		if p.Start.Args == nil || p.Name == target.Via { // a proxy starts last
			continue
		}
		if err := all.launch(ctx, p, cpus, asked); err != nil {
			return err
		}
	}
	if target.BeforeTrial.Args != nil {
		if err := process.Run(ctx, processSpec("before-trial", target.BeforeTrial, target.Env, cpus)); err != nil {
			return err
		}
	}
	if target.Start.Args == nil {
		*all = append(*all, &server{name: scenario.TheServer, watch: watch{pid: target.PID, endpoints: target.Endpoints}})
	}
	for _, s := range *all {
		s.attach(asked, target)
	}
	all.attachJoint()
	return nil
}

// launch starts one server, and waits until it is ready.
func (all *servers) launch(ctx context.Context, p scenario.Service, cpus []int, asked probes) (err error) {
	if p.Ready.Address != "" && accepts(ctx, p.Ready.Address) == nil { // or we would measure a stranger
		return fmt.Errorf("cannot start %s: something already listens on %s", title(p.Name), p.Ready.Address)
	}
	if p.Process, err = asked.equip(p.Process); err != nil {
		return err
	}
	command := processSpec(title(p.Name), p.Start, p.Env, nil)
	if command.CPUs, command.MemoryNode, err = place(&p.Process, cpus); err != nil {
		return fmt.Errorf("cannot pin %s: %w", title(p.Name), err)
	}
	command.Sought = p.Ready.Log
	runtime, err := asOtherRuntime(ctx, &command, &p.Process)
	if err != nil {
		return err
	}
	started, err := process.Start(command)
	if err != nil {
		return err
	}
	watched := watch{pid: started.PID(), endpoints: p.Endpoints, address: listenAddress(p.Ready)}
	*all = append(*all, &server{name: p.Name, process: started, cpus: command.CPUs, runtime: runtime, watch: watched})
	return await(ctx, started, p)
}

func (all *servers) stop() {
	for _, s := range slices.Backward(*all) {
		s.detach()
		if s.process != nil {
			s.process.Stop()
		}
	}
}

func await(ctx context.Context, started *process.Process, p scenario.Service) error {
	ctx, cancel := context.WithTimeoutCause(ctx, p.ReadyTimeout, fmt.Errorf("its ready-timeout of %v has passed", p.ReadyTimeout))
	defer cancel()
	return started.Await(ctx, func(ctx context.Context) error {
		switch ready := p.Ready; {
		case ready.Address != "":
			return accepts(ctx, ready.Address)
		case ready.URL != "":
			return answers(ctx, ready.URL)
		case ready.Command.Args != nil:
			return process.Run(ctx, processSpec("the ready command", ready.Command, p.Env, nil))
		}
		return started.CheckLogged(ctx)
	})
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

// serverExit is the end of a server that no event had signalled.
type serverExit struct{ error }

// guard calls fail if a server ends by itself before ctx does.
func (all servers) guard(ctx context.Context, fail func(error)) {
	for _, s := range all {
		if s.process == nil {
			continue
		}
		go func() {
			select {
			case <-ctx.Done():
			case <-s.process.Exited():
				if !s.killed.Load() {
					fail(serverExit{s.process.ExitError()})
				}
			}
		}()
	}
}

// died follows a failure, and returns the end of a server if that was its cause.
func (all servers) died(ctx context.Context) error {
	if !slices.ContainsFunc(all, func(s *server) bool { return s.process != nil && !s.killed.Load() }) {
		return nil
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer time.AfterFunc(deathGrace, func() { fail(nil) }).Stop()
	all.guard(ctx, fail)
	<-ctx.Done()
	if cause := context.Cause(ctx); errors.As(cause, new(serverExit)) {
		return cause
	}
	return nil
}
