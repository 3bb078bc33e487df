package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"rpclab/internal/base/units"
)

// State is what a check made of what it found.
type State string

// The states.
const (
	Fine    State = "fine"
	Concern State = "concern"
	Unknown State = "unknown"
)

// Finding is the outcome of one check.
type Finding struct {
	Name   string   `json:"name"`
	State  State    `json:"state"`
	Value  string   `json:"value,omitempty"`  // for people; absent if unknown
	Number *float64 `json:"figure,omitempty"` // the number in Value: a count, bytes, seconds or a share from 0 to 1
	Reason string   `json:"reason,omitempty"` // why it is a concern, or unknown
	Remedy string   `json:"remedy,omitempty"` // for a concern, a command that the user could run
}

// Checkup is every finding, and a sentence that sums them up.
type Checkup struct {
	Findings []Finding `json:"findings"`
	Summary  string    `json:"summary"`
}

// reading is what one check found.
type reading struct {
	value   string
	number  *float64
	concern string // "" if it is fine
	// remedy is the command that ends the concern, if there is one.
	remedy string
	// reach returns the command that brings the number to what a requirement wants. It is nil if none can.
	reach func(want float64) string
}

func number[N int | uint64 | float64](n N) *float64 { return new(float64(n)) }

// check is one thing to know of a machine, and how a scenario may require it.
type check struct {
	name     string
	anywhere bool // and not only on Linux
	read     func(context.Context, *machine) (reading, error)

	// It has a requirement if that has a parse or choices, of its own name unless it has a key. That is
	// an upper bound if it begins with "max-", a match if there are choices, and else a lower bound.
	key     string
	parse   func(string) (float64, error)
	choices []string
	advice  string // for when no command can help
}

const (
	useBigger = "use a larger machine, or widen the taskset or cpuset that rpclab runs in"
	useOther  = "use another machine"
)

// checks is in the order of running. Steal comes after those that its busy cores would disturb.
var checks = []check{
	{name: "cores", anywhere: true, read: checkCores, parse: parseCount, advice: useBigger},
	{name: "physical-cores", read: checkPhysicalCores, parse: parseCount, advice: useBigger},
	{name: "affinity", read: checkAffinity},
	{name: "numa-nodes", read: checkNodes, parse: parseCount, advice: useBigger},
	{name: "memory", anywhere: true, read: checkMemory, parse: parseSize, advice: "use a larger machine"},
	{name: "governor", read: checkGovernor,
		choices: []string{"performance", "powersave", "schedutil", "ondemand", "conservative", "userspace"}},
	{name: "cpu-quota", read: checkQuota, parse: parseCores, advice: useBigger},
	{name: "throttling", read: checkThrottling, key: "max-throttling", parse: parseShare,
		advice: "start in a new cgroup or container, with a higher quota or none"},
	{name: "load", read: checkLoad, key: "max-load", parse: parseShare},
	{name: "timer", anywhere: true, read: checkTimer, key: "max-timer-lateness", parse: parseTime,
		advice: "stop other work, or " + useOther},
	{name: "steal", read: checkSteal, key: "max-steal", parse: parseShare, advice: "try later, or use a machine with dedicated cores"},
	{name: "files", anywhere: true, read: checkFiles, parse: parseCount},
	{name: "server-files", anywhere: true, read: checkServerFiles, parse: parseCount},
	{name: "ports", read: checkPorts, parse: parseCount,
		advice: "ask for no more than the 64,512 unprivileged ports that there are"},
	{name: "somaxconn", read: checkSomaxconn, parse: parseCount},
	{name: "tcp-buffers", read: checkTCPBuffers, parse: parseSize},
	{name: "swappiness", read: checkSwappiness, key: "max-swappiness", parse: parseCount},
}

func (c check) requirement() string { return cmp.Or(c.key, c.name) }

func (c check) run(ctx context.Context, m *machine) (reading, error) {
	if !c.anywhere && m.os != linux {
		return reading{}, errors.New("checked only on Linux")
	}
	return c.read(ctx, m)
}

// Examine runs every check, in about a second. It fails only if ctx ends.
func Examine(ctx context.Context) (Checkup, error) { return thisMachine().examine(ctx) }

func (m *machine) examine(ctx context.Context) (Checkup, error) {
	var findings []Finding
	for _, c := range checks {
		r, err := c.run(ctx, m)
		f := Finding{Name: c.name, State: Fine, Value: r.value, Number: r.number}
		switch {
		case ctx.Err() != nil:
			return Checkup{}, context.Cause(ctx)
		case err != nil:
			f = Finding{Name: c.name, State: Unknown, Reason: err.Error()}
		case r.concern != "":
			f.State = Concern
			f.Reason = r.concern
			f.Remedy = r.remedy
		}
		findings = append(findings, f)
	}
	return Checkup{findings, summary(findings)}, nil
}

func summary(findings []Finding) string {
	names := map[State][]string{}
	for _, f := range findings {
		names[f.State] = append(names[f.State], f.Name)
	}
	concerns, unknown := names[Concern], len(names[Unknown])
	text := "This machine is fit to measure on"
	switch {
	case len(concerns) > 0:
		text = fmt.Sprintf("%s could distort a measurement on this machine (%s)",
			units.Counted(len(concerns), "concern"), strings.Join(concerns, ", "))
	case unknown > 0:
		text = "Nothing that was checked would distort a measurement on this machine"
	}
	if unknown > 0 {
		text += fmt.Sprintf(", and %s could not be made", units.Counted(unknown, "check"))
	}
	return text + "."
}
