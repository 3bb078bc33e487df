package lab

import (
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/spec"
	"rpclab/result"
)

// order is what a lab asks of a shard. One of its pointers is set or, to tear the trial down, none.
type order struct {
	SetUp    *setUpOrder   `json:"set_up,omitempty"`
	Hold     *holdOrder    `json:"hold,omitempty"`
	Practice *practice     `json:"practice,omitempty"`
	Measure  *measureOrder `json:"measure,omitempty"`
	// Loads are those of the target's groups, undivided. A search or a comparison picks them as it goes.
	Loads []spec.Load `json:"loads,omitempty"`
	// Watched asks for glances while it is carried out.
	Watched bool `json:"watched,omitempty"`
}

// setUpOrder has a shard connect to a target. Its answer says that the shard is ready.
type setUpOrder struct {
	Target       int
	Role         result.Role
	Point        result.Point
	Seed         uint64
	ScenarioSeed uint64
	// Ports are those that the target's servers got, in the order of their drawing.
	Ports []int
	// Fronts are by group, where the load goes to a proxy.
	Fronts    []groupFront
	ReplicaAt map[string]int
	// Cores is nil for a shard on another machine, which has all of its own.
	Cores *shardCores
}

// groupFront is how a group reaches a proxy, and the addresses that pass it by.
type groupFront struct {
	Connection spec.Connection
	Direct     []string
}

// shardCores are those that the shards on one machine share.
type shardCores struct {
	CPUs    []int
	Workers int // of all shards
}

type measureOrder struct {
	Round int
	Seed  uint64
	At    time.Time // by the shard's clock
	// PartialEvery, unless 0, asks for the trial so far at that period.
	PartialEvery time.Duration
}

// answer is what came of an order, even of one that failed.
type answer struct {
	Practised *practised      `json:"practised,omitempty"`
	Trial     *result.Trial   `json:"trial,omitempty"`
	Shard     *result.Shard   `json:"shard,omitempty"`
	Replicas  engine.Replicas `json:"copies,omitempty"`
	// Standing is how many connections it holds.
	Standing int64 `json:"standing,omitempty"`
	// WrongSetUp marks a failure of that kind.
	WrongSetUp bool `json:"wrong_set_up,omitempty"`
	// Tokens are those that it has read from files, which a server's log may repeat. A shard on another
	// machine leaves them out, as its output may be logged.
	Tokens []string `json:"tokens,omitempty"`
}

// glance is a shard's progress, with its latencies so far in place of percentiles, which do not add up.
type glance struct {
	Progress
	Latency *result.Histogram
	// Partial, if set, stands in place of the rest.
	Partial *answer `json:",omitempty"`
}
