// Package scenario parses, validates and expands what to measure.
//
// Flags and files are two spellings of one thing: keys with values, in layers. Go values are a third.
// Each key is one row, in the file of its topic; [Table] joins them with the protocols' own. A target is
// what results from applying the layers from the outermost in, so the innermost wins. Every error here
// is the user's to mend, and says where. The package names no protocol: it asks each for its abilities.
package scenario

import (
	"io"
	"time"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/secret"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/observe/host"
	"rpclab/internal/spec"
	"rpclab/result"
)

// Plan holds the keys that apply to a whole scenario.
type Plan struct {
	Question string
	Label    string
	Seed     uint64
	Feeds    map[string]Feed
	Output   []string
	Details  bool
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

	// Sequential is true if the rounds go on until they decide, or until the Budget is spent. Rounds are then those that
	// an open question gets in any case, unless the user gave the budget, which makes it firm.
	Rounds       int
	Sequential   bool
	Budget       time.Duration
	BudgetIsFirm bool
	// ShortTrials is true if their length is rpclab's choice, which the lab may raise for a slow server or a low rate.
	// ShortWarmups is true if their warm-ups are too, which it may raise for a JIT compiler.
	ShortTrials, ShortWarmups bool
	Slicing                   Slicing

	Sweep []result.Axis
	Rules verdict.Rules
	// LatencyAt is the share of the slowest's throughput at which a comparison takes latency.
	LatencyAt float64
	// Pricing is nil unless a key of cost is given, or a threshold or a gate names a cost.
	Pricing *result.Pricing
}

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
	// MaxRate is the most calls a second that a search may offer, or 0 for no limit.
	MaxRate    float64
	Thresholds []string
	AbortOn    []string `json:"-"`
	Groups     []spec.Group
	Secrets    secret.Set

	unwatched bool
	// pricedWhole is true if an instance has a price.
	pricedWhole bool
}

// Server says how a target's server is started, or which running one to watch.
type Server struct {
	Stack    string
	Size     int
	Settings map[string]string // a stack's
	Watched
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
	// Served is that stack. In another runtime, its own program takes the place of Start.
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

// Event is something done at a time in a trial: a command, or a signal to a server.
type Event struct {
	At  time.Duration
	Run Command
	// Kill is a service's name, or TheServer.
	Kill, Signal string
}

// TheServer names a target's own process among its services.
const TheServer = result.TheServer

// Input is what a command was given. As JSON it can be sent to a shard, which adds what JSON leaves out.
type Input struct {
	Mode Mode
	// Command is the one whose defaults apply, if that is not the mode's own.
	Command keys.Commands `json:",omitempty"`
	// Targets are each a URL, a stack's or a study's name, or a scenario file. Documents follow them.
	Targets   []string
	Documents []Document `json:",omitempty"`
	// Defaults are the outermost layer, over the keys' own. Flags override a file's keys. [keys.Set] makes one from a Go value.
	Defaults, Flags []keys.Entry
	// Files has the content of data files that have been read already, by name. "-" is standard input.
	Files map[string][]byte `json:",omitempty"`
	// Logs has what was found in the logs that have been surveyed already, so that all shards agree on it.
	Logs map[string]*spec.Log `json:",omitempty"`
	// Lacks says, by a target's variant, what its build has shown this machine to lack. See [Scenario.Optional].
	Lacks map[string]string `json:",omitempty"`
	// Carried is set where the input was given on another machine.
	Carried *Carried  `json:",omitempty"`
	Stdin   io.Reader `json:"-"`
	// Protocols are those that a URL can pick, with their keys.
	Protocols spec.Protocols `json:"-"`
	// Executable is rpclab itself, which serves the stacks.
	Executable string `json:"-"`
}

// Document is a scenario that is in no file. It has the keys that a file would, and its name stands for a file's in errors.
type Document struct {
	Name string
	// Keys is a map, as [keys.Of] or [Study] returns.
	Keys keys.Value
}

// Input returns what the scenario was read from, for a shard to read again. It has the content of the data files
// too, as one may be a pipe, or may change.
func (s *Scenario) Input() Input {
	input := s.input
	input.Files = s.files.data
	return input
}
