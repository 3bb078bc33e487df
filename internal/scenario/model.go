// Package scenario parses, validates and expands what to measure.
//
// Flags and files are two spellings of one thing: keys with values, in layers. One table, in
// keys.go, says what each key means and where it may stand. A target is what results from applying
// the layers from the outermost in, so the innermost wins. Every error here is the user's to mend,
// and says where.
package scenario

import (
	"net/netip"
	"net/url"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/secret"
	"rpclab/internal/engine/pace"
	"rpclab/internal/observe/host"
	"rpclab/result"
)

// Plan holds the keys that apply to a whole scenario.
type Plan struct {
	Question string
	Rounds   int
	Seed     uint64
	Feeds    map[string]Feed
	Output   []string
	DryRun   bool
	Resume   bool
	Require  []host.Requirement
	// Shard is this process's share of the load, and StartAt when that begins. Each is zero unless it was given.
	// Targets hold the undivided load.
	Shard   pace.Share
	StartAt time.Time
	// Processes is how many on this machine divide the load. It is 0 unless it was given.
	Processes  int
	Kubernetes Kubernetes
	// Profile lists the probes that slow a server. Unwatched switches off even the cheap ones.
	Profile   []string
	Unwatched bool
	// ServeMetrics is the HOST:PORT of the live page, if there is one. MetricsLinger is nil unless it was given.
	ServeMetrics  string
	MetricsLinger *time.Duration

	Sweep []result.Axis
	Rules verdict.Rules
	// LatencyAt is the share of the slowest's throughput at which a comparison takes latency.
	LatencyAt float64
	// Pricing is nil unless a key of TopicCost is given, or a threshold or a gate names a cost.
	Pricing *result.Pricing
}

// Feed is a file of rows for templates.
type Feed struct{ File, Order string }

// Target is one server and the load to put on it, with its ports filled in.
type Target struct {
	Name string
	// Point is where it stands in a sweep, which has a Target of the same name at each.
	Point result.Point
	Server
	Warmup time.Duration
	// UntilSteady is true, and Warmup is 0, if the warm-up runs until throughput stops rising.
	UntilSteady bool
	// SearchTrial is the length of a trial in the command that searches, or 0 if none was given.
	SearchTrial time.Duration
	Thresholds  []string
	Groups      []Group
	Secrets     secret.Set

	unwatched bool
}

// Server says how a target's server is started, or which running one to watch.
type Server struct {
	Stack    string
	Size     int
	Settings map[string]string // a stack's
	PID      int
	// unlike says why the stack cannot make the call that it should, and defaultCall that none was asked for.
	unlike      error
	defaultCall bool

	Process // its Start is empty unless rpclab starts the server
	Building
	BeforeTrial Command
	Services    []Service // in order of starting
	Events      []Event
	Proxy
}

// Process is a server that rpclab starts.
type Process struct {
	Build, Start Command
	Env          []string // each "KEY=VALUE"
	Ready        Ready
	ReadyTimeout time.Duration
	// CPUs and NUMANode are nil unless the user pins it.
	CPUs     []int
	NUMANode *int
	Pin      string // one of the Pin constants, or empty
	// IsStack is true if Start is rpclab serve, whose endpoints the lab chooses.
	IsStack bool
	Config  Config // only a service has one
	// Served is that stack. The lab starts a foreign one's own program in place of Start.
	Served Served
	Endpoints
}

// Served is a stack as one process serves it.
type Served struct {
	Stack, Address string
	Settings       map[string]string
}

// Service is a process that a target's server needs.
type Service struct {
	Name string
	Process
}

// Command is a program and its arguments, which no shell reads.
type Command struct {
	Args []string
	Dir  string
}

// Ready is how to tell that a process is ready. At most one field is set.
type Ready struct {
	Address string // accepts a connection; "host:port" or "unix:PATH"
	URL     string // answers a GET with a status below 400
	Log     string // has appeared in its output
	Command Command
}

// Event is something done at a time in a trial: a command, or a signal to a server.
type Event struct {
	At  time.Duration
	Run Command
	// Kill is a service's name, or TheServer.
	Kill, Signal string
}

// TheServer names a target's own process among its services.
const TheServer = result.TheServer

// Group is calls that share a load and a pool of connections. Most targets have one, without a name.
type Group struct {
	Name string
	Load
	Connection
	Schema
	Calls []Call
}

// Load says when calls fall due.
type Load struct {
	// Shape is in calls a second if Open is set, and else in calls in flight.
	Shape      pace.Shape
	StageNames []string // nil unless stages were given
	Open       bool
	// Relative is true if the rates are multiples of a capacity that is yet to be measured.
	Relative bool
	Requests int64

	Arrival     string
	MaxInFlight int
	Think       time.Duration
	// ConnectRate is how many connections to open in a second, if they are to be held.
	ConnectRate float64
}

// Connection says where and how to connect.
type Connection struct {
	Scheme string
	// Authority is the URL's host, as it is sent.
	Authority string
	// Addresses are each "host:port" or "unix:PATH".
	Addresses []string
	// Sources are the addresses to connect from, or nil for the system's choice.
	Sources []netip.Addr
	HTTP    string // "1.1", "2" or "3"; empty if not given

	Connections    int // 0 for the protocol's default
	ConnectTimeout time.Duration
	MaxAge         time.Duration
	MaxCalls       int
	ResolveEvery   time.Duration

	CACert, Cert, Key, ServerName string
	SkipVerify, ResumeTLS         bool

	Keepalive                      time.Duration
	StreamWindow, ConnectionWindow int
}

// Schema says where a schema comes from. With no files, gRPC's comes from reflection.
type Schema struct {
	Proto, ImportPaths, Protoset []string
	ReflectHeader                []Header
	Thrift                       Thrift
	// Known is a stack's schema, which stands in for reflection.
	Known protoreflect.FileDescriptor
}

// Header is a header field, with its name in lower case.
type Header struct {
	Name, Value string
	// Spelling is the name as it was typed. It is empty for a header that rpclab adds.
	Spelling string
}

// Call is one kind of request. A target without a list of calls has one, without a name.
type Call struct {
	Name string
	// URL is for showing, and has no credentials.
	URL string
	// Path includes the query. It, Header and Data may be templates.
	Path   string
	Method string
	Header []Header
	// Login is the URL's, if the authorization header is made from it. The header cannot tell user@ from user:@.
	Login *url.Userinfo
	Data  []byte
	// Binary data is sent as it is. If Delimited, it is several gRPC messages, each after its length.
	Binary, Delimited bool
	// Templates is the dialect: "rpclab", "ghz" or "off". Dir is the base of their paths.
	Templates, Dir string
	Gzip           bool
	Timeout        time.Duration
	CancelAfter    time.Duration

	FollowRedirects bool

	Weight float64
	// Then lists, by their place in the group, the calls that follow a success of this one.
	Then []int
	Save map[string]string
	// Saved names what the calls before this one have saved.
	Saved []string

	ExpectStatus, ExpectText, ExpectField []string
	Dialect

	Messages      int
	MessageRate   float64
	Hold          time.Duration
	MaxUnanswered int
}

// Secure reports whether the scheme is one with TLS.
func (c *Connection) Secure() bool { return schemes[c.Scheme].secure }
