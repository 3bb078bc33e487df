package catalog

import (
	"cmp"
	"context"
	"maps"
	"net"
	"runtime"
	"slices"
	"strconv"

	"rpclab/internal/catalog/foreign"
	"rpclab/internal/deploy/process"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
)

// notInGo returns the stacks in other languages.
func notInGo() []Stack {
	return []Stack{
		dotnetKestrelGRPC(), dotnetKestrelJSON(),
		javaGRPC(), rustTonic(),
		nodeGRPC(), nodeApollo(), pythonGRPC(),
	}
}

// otherRuntime is what only a stack in another language has.
type otherRuntime struct {
	recipe *foreign.Recipe
	// like names the Go stack that has the same protocol and codec, and so the same abilities.
	like    string
	jit     bool     // whether its runtime compiles as it runs
	metrics bool     // whether it serves /metrics at RPCLAB_DEBUG
	only    []string // its calls, if it lacks the record or the echo
	own     []ownSetting
	debugAt string
}

// ownSetting is a setting of one stack in another language. Another's may have the same name.
type ownSetting struct {
	name, arg, help string
	// check refuses a bad value, with an error that begins "it takes".
	check func(value string) error
	// needs, if set, names what this machine lacks for a value, and how to install it.
	needs func(value string) error
	// onCores, if set, refuses a value that the runtime would ignore on that many cores.
	onCores func(value string, cores int) error
	// usual, if set, is the value that rpclab chooses where none is given.
	usual string
	// with names the setting, if any, without which this one has no effect.
	with string
}

// withProto is for the Beside of a recipe that serves gRPC.
func withProto(path string) map[string][]byte { return map[string][]byte{path: pb.Source} }

// describedRequest is a gRPC request that carries its schema, so that the server needs no reflection.
func describedRequest(address, call string, message handler.Plain) Request {
	request := protobufRequest("grpc")(address, call, message)
	request.Proto = pb.File_stack_proto
	return request
}

// OtherRuntime reports whether the stack is a program in another language, which is built on first use.
func (s Stack) OtherRuntime() bool { return s.recipe != nil }

// JIT reports whether the stack gets faster as it runs, and so needs a warm-up of no fixed length.
func (s Stack) JIT() bool { return s.jit }

// HasMetrics reports whether the stack can serve its runtime's figures.
func (s Stack) HasMetrics() bool { return s.metrics || !s.OtherRuntime() }

// WithMetricsAt returns a foreign stack that, when it is served, has its /metrics at that host:port.
func (s Stack) WithMetricsAt(address string) Stack {
	s.debugAt = address
	return s
}

// LeavesOut reports whether call is one that other stacks of its kind answer, and this one does not.
func (s Stack) LeavesOut(call string) bool {
	return s.OtherRuntime() && methods[call] != "" && !slices.Contains(s.Calls(), call)
}

// UsualSettings returns, in a new map, those that rpclab chooses for the runtime unless they are given.
func (s Stack) UsualSettings() map[string]string {
	all := map[string]string{}
	for _, own := range s.own {
		if own.usual != "" {
			all[own.name] = own.usual
		}
	}
	return all
}

// FitsCores refuses settings that the stack's runtime would ignore on that many cores.
func (s Stack) FitsCores(settings map[string]string, cores int) error {
	for _, own := range s.own {
		if value, given := settings[own.name]; given && own.onCores != nil {
			if err := own.onCores(value, cores); err != nil {
				return err
			}
		}
	}
	return nil
}

// Build builds a foreign stack unless the cache holds it. note, which may be nil, hears a line for each step.
func (s Stack) Build(ctx context.Context, note func(string)) (foreign.Build, error) {
	return s.recipe.Build(ctx, func(text string) {
		if note != nil {
			note(s.Name + ": " + text)
		}
	})
}

// Program is the process of a foreign stack, yet to be started.
type Program struct {
	process.Spec
	// Runtime is its name and version.
	Runtime string
}

// Program says how to start a foreign stack at address on those CPUs, or on all if there are none.
func (s Stack) Program(ctx context.Context, address string, settings map[string]string, cpus []int) (Program, error) {
	built, err := s.Build(ctx, nil)
	if err != nil {
		return Program{}, err
	}
	settings = maps.Clone(settings)
	delete(settings, SettingCall)
	c := s.recipe.Command(built, foreign.Launch{Listen: address, Debug: s.debugAt, Cores: cmp.Or(len(cpus), runtime.NumCPU()), Settings: settings})
	return Program{process.Spec{Name: s.Name, Command: c.Args, Dir: built.Dir, Env: c.Env, CPUs: cpus, Sought: foreign.ReadySign}, built.Runtime}, nil
}

// serveOtherRuntime runs the program as a child until either it or ctx ends.
func (s Stack) serveOtherRuntime(ctx context.Context, address string, settings map[string]string, ready func(string)) error {
	if err := s.AvailableWith(settings); err != nil {
		return err
	}
	address, err := WithPort(address)
	if err != nil {
		return err
	}
	program, err := s.Program(ctx, address, settings, nil)
	if err != nil {
		return err
	}
	started, err := process.Start(program.Spec)
	if err != nil {
		return err
	}
	defer started.Stop()
	if err := started.Await(ctx, started.CheckLogged); err != nil {
		return err
	}
	ready(address)
	select {
	case <-ctx.Done():
	case <-started.Exited():
	}
	return started.ExitError()
}

// WithPort puts a free port in place of port 0, which a foreign stack cannot be given.
func WithPort(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port != "0" {
		return address, err
	}
	free, err := process.FreePort()
	return net.JoinHostPort(host, strconv.Itoa(free)), err
}
