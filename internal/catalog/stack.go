// Package catalog describes the stacks, which are the reference servers that rpclab ships: what each
// can do, which settings it has, and how it is called. It serves none, and links no server's library.
package catalog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rpclab"
	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/recipe"
)

// ReadySign is what a stack in another runtime prints once it listens.
const ReadySign = "listening"

type Stack struct {
	Name        string
	Description string
	// Caveat is what a reader of its results must know, if anything.
	Caveat string
	// Extends names the stack from which it differs only in its streams, if any.
	Extends string

	// Recipe builds and starts a stack in another runtime. It is nil for one that rpclab itself serves.
	Recipe *recipe.Recipe

	abilities Abilities
	has       feature
	needs     *recipe.Tool // a program that it runs, if any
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
	messagePack
	responder    // of MQTT
	streams      // the three kinds, beside the record and the echo
	serverStream // that kind alone
	download
	echoOnly
	timing  // Server-Timing, when asked for
	jit     // a runtime that compiles as it runs
	metrics // in another runtime, /metrics at RPCLAB_DEBUG
	dotnet
	dotnetJSON
	java
	rust
	sharedPort // in another runtime, several processes on one port
	threaded   // a thread for each connection
)

func (s Stack) hasAll(wanted feature) bool { return s.has&wanted == wanted }

// All returns the stacks, in the order in which they are listed and compared.
func All() []Stack { return slices.Concat(inGo, inOtherRuntimes) }

// InGo returns the stacks that rpclab itself serves.
func InGo() []Stack { return slices.Clone(inGo) }

func Find(name string) (Stack, bool) {
	for _, s := range All() {
		if s.Name == name {
			return s, true
		}
	}
	return Stack{}, false
}

func (s Stack) OtherRuntime() bool { return s.Recipe != nil }

// JIT reports whether the stack gets faster as it runs, and so needs a warm-up of no fixed length.
func (s Stack) JIT() bool { return s.hasAll(jit) }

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
	switch {
	case s.hasAll(echoOnly):
		return []string{api.CallEcho}
	case s.hasAll(streams):
		return allCalls
	case s.hasAll(serverStream):
		return []string{api.CallRecord, api.CallEcho, api.CallServerStream}
	case s.hasAll(download):
		return []string{api.CallRecord, api.CallEcho, api.CallDownload}
	}
	return []string{api.CallRecord, api.CallEcho}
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

// Ability is whether a stack can do something. The zero value is one that was not declared.
type Ability struct {
	Has bool
	// Note says why not or, where it can, on what condition.
	Note string
}

// Why returns the reason for an ability that a stack lacks.
func (a Ability) Why() string { return cmp.Or(a.Note, "it does not declare this ability") }

var can = Ability{Has: true}

func canIf(condition string) Ability { return Ability{true, condition} }
func cannot(reason string) Ability   { return Ability{false, reason} }

// Abilities are what a stack's protocol, codec and library allow, whether or not its server uses them.
type Abilities struct {
	// SameWork is whether it does the shared work, no more and no less, so that it can be ranked.
	SameWork Ability
	carrier
	format
}

type carrier struct {
	// Browser is whether a page's script can call it without a proxy.
	Browser Ability
	// The streams are of messages that the protocol itself frames.
	ServerStream, ClientStream, BidiStream Ability
	// BrowserUpload is whether a browser, too, can stream to the server.
	BrowserUpload Ability
}

type format struct {
	OtherLanguages Ability
	// Readable is whether a message on the wire is text with its fields' names.
	Readable Ability
	// SchemaEvolution is whether a schema language has rules for changing a message under old clients.
	SchemaEvolution Ability
}

func withoutStreams(browser Ability, reason string) carrier {
	no := cannot(reason)
	return carrier{browser, no, no, no, no}
}

func withStreams(browser Ability) carrier { return carrier{browser, can, can, can, browser} }

func withSchema(readable Ability) format { return format{can, readable, can} }

func declare(c carrier, f format) Abilities { return Abilities{can, c, f} }

func (a Abilities) unlike(reason string) Abilities {
	a.SameWork = cannot(reason)
	return a
}

func (s Stack) Abilities() Abilities { return s.abilities }

const oneResponse = "a call is one request and one response"

var (
	noTrailers = cannot("a browser cannot read gRPC's trailers, so it needs a gRPC-Web proxy")
	noUpload   = cannot("its browser client cannot stream a request")
	serverOnly = cannot("gRPC-Web streams only from the server")
	eventsOnly = cannot("server-sent events go only from the server")
	noSchema   = cannot("no schema says which changes are safe")

	overHTTP    = withoutStreams(can, oneResponse)
	overHTTP2   = withoutStreams(canIf("browsers speak HTTP/2 only over TLS, which was not measured"), oneResponse)
	overTCP     = withoutStreams(cannot("a browser cannot open a plain TCP connection"), oneResponse)
	overGRPC    = withStreams(noTrailers)
	overGRPCWeb = carrier{can, can, serverOnly, serverOnly, noUpload}
	overEvents  = carrier{can, can, eventsOnly, eventsOnly, eventsOnly}
	overConnect = carrier{can, can, can, cannot("Connect streams both ways only over HTTP/2, and this is HTTP/1.1"), noUpload}
	overMQTT    = withStreams(cannot("a browser needs MQTT over WebSocket, and this is over TCP"))

	inJSON        = format{can, can, noSchema}
	inMessagePack = format{can, cannot("MessagePack is binary"), noSchema}
	inProtobuf    = withSchema(cannot("Protocol Buffers are binary"))
	inFlatBuffers = format{canIf("FlatBuffers has gRPC code for only some languages"), cannot("FlatBuffers are binary"), can}
	inGob         = format{cannot("gob and net/rpc are Go's own"), cannot("gob is binary"), noSchema}

	graphQL = declare(withoutStreams(can, "GraphQL's subscriptions need another transport"), withSchema(can))
)

// Ladder names the one server that rpclab ships as source, for a scenario's own commands to build and start.
const Ladder = "ladder"

// goTool must be as recent as go.mod asks, which Debian's own may not be.
var goTool = recipe.Tool{
	Name: "go", Version: []string{"version"}, Min: "1.26",
	Linux: "sudo snap install go --classic (or get Go from go.dev/dl)", Mac: "brew install go",
}

// LadderAvailable returns nil if the server can be built here and, where that is asked, given a Redis.
func LadderAvailable(withRedis bool) error {
	if err := goTool.Available(); err != nil || !withRedis {
		return err
	}
	return Redis.Available()
}

// WriteLadder makes dir a Go module with the server's main package in its folder ladder.
func WriteLadder(dir string) error {
	if err := os.CopyFS(dir, rpclab.Ladder); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "stacks", Ladder), filepath.Join(dir, Ladder))
}
