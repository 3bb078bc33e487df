// Package catalog describes the stacks, which are the reference servers that rpclab ships: what each
// can do, which settings it has, and how it is called. It serves none, and links no server's library.
package catalog

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/recipe"
)

// Stack is a reference server.
type Stack struct {
	Name        string
	Description string
	// Caveat is what a reader of its results must know, if anything.
	Caveat string

	// Recipe builds and starts a stack in another runtime. It is nil for one that rpclab itself serves.
	Recipe *recipe.Recipe

	abilities Abilities
	has       feature
	own       []Setting    // settings that no Go stack has, or that mean something else there
	needs     *recipe.Tool // a program that it runs, if any
	calls     []string     // nil for the record and the echo
	request   requester
	keys      map[string]string // of a scenario, for every request
	tls       bool
}

// feature is a set of things that a stack's server has. Each brings its settings.
type feature int

const (
	handler     feature = 1 << iota // the shared handler, in a Go process
	tcp                             // a TCP listener of rpclab's own
	connections                     // a library whose connections can be configured
	http1                           // and whose clients speak HTTP/1.1
	http2                           // or HTTP/2
	grpcGo                          // that library is grpc-go
	middleware
	buffers
	timing  // Server-Timing, when asked for
	jit     // a runtime that compiles as it runs
	metrics // in another runtime, /metrics at RPCLAB_DEBUG
)

func (s Stack) hasAll(wanted feature) bool { return s.has&wanted == wanted }

// All returns the stacks, in the order in which they are listed and compared.
func All() []Stack { return slices.Concat(inGo, inOtherRuntimes) }

// InGo returns the stacks that rpclab itself serves.
func InGo() []Stack { return slices.Clone(inGo) }

// Find returns the stack of that name.
func Find(name string) (Stack, bool) {
	for _, s := range All() {
		if s.Name == name {
			return s, true
		}
	}
	return Stack{}, false
}

// OtherRuntime reports whether the stack is a program in another language, which is built on first use.
func (s Stack) OtherRuntime() bool { return s.Recipe != nil }

// JIT reports whether the stack gets faster as it runs, and so needs a warm-up of no fixed length.
func (s Stack) JIT() bool { return s.hasAll(jit) }

// HasMetrics reports whether the stack can serve its runtime's metrics.
func (s Stack) HasMetrics() bool { return s.hasAll(metrics) || !s.OtherRuntime() }

// HasTiming reports whether the stack can send Server-Timing with its unary responses.
func (s Stack) HasTiming() bool { return s.hasAll(timing) }

// Available returns nil if the stack can be served here. Otherwise it names the missing program and
// the command that installs it.
func (s Stack) Available() error {
	switch {
	case s.OtherRuntime():
		return s.Recipe.Available()
	case s.needs != nil:
		return s.needs.Available()
	}
	return nil
}

// Calls returns the names of the calls that the stack answers. The first is its default.
func (s Stack) Calls() []string {
	if s.calls == nil {
		return []string{api.CallRecord, api.CallEcho}
	}
	return s.calls
}

// LeavesOut reports whether call is one that other stacks of its kind answer, and this one does not.
func (s Stack) LeavesOut(call string) bool {
	return s.OtherRuntime() && slices.Contains(allCalls, call) && !slices.Contains(s.Calls(), call)
}

func (s Stack) checkCall(call string) error {
	if !slices.Contains(s.Calls(), call) {
		return fmt.Errorf("%s has no call %q; it has %s", s.Name, call, strings.Join(s.Calls(), ", "))
	}
	return nil
}
