package host

import (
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
	Figure *float64 `json:"figure,omitempty"` // the number in Value: a count, bytes, seconds or a share from 0 to 1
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
	figure  *float64
	concern string // "" if it is fine
	// remedy is the command that ends the concern, if there is one.
	remedy string
	// reach returns the command that brings the figure to what a requirement wants. It is nil if none can.
	reach func(want float64) string
}

func figure[N int | uint64 | float64](n N) *float64 { return new(float64(n)) }

type check struct {
	name     string
	anywhere bool // and not only on Linux
	read     func(context.Context, *machine) (reading, error)
}

// checks is in the order of running. Steal comes after those that its busy cores would disturb.
func checks() []check {
	return []check{
		{"cores", true, checkCores},
		{"physical-cores", false, checkPhysicalCores},
		{"affinity", false, checkAffinity},
		{"numa-nodes", false, checkNodes},
		{"memory", true, checkMemory},
		{"governor", false, checkGovernor},
		{"cpu-quota", false, checkQuota},
		{"throttling", false, checkThrottling},
		{"load", false, checkLoad},
		{"timer", true, checkTimer},
		{"steal", false, checkSteal},
		{"files", true, checkFiles},
		{"server-files", true, checkServerFiles},
		{"ports", false, checkPorts},
		{"somaxconn", false, checkSomaxconn},
		{"tcp-buffers", false, checkTCPBuffers},
		{"swappiness", false, checkSwappiness},
	}
}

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
	for _, c := range checks() {
		r, err := c.run(ctx, m)
		f := Finding{Name: c.name, State: Fine, Value: r.value, Figure: r.figure}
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
		text = fmt.Sprintf("%s could distort a measurement on this machine (%s)", units.Counted(len(concerns), "concern"), strings.Join(concerns, ", "))
	case unknown > 0:
		text = "Nothing that was checked would distort a measurement on this machine"
	}
	if unknown > 0 {
		text += fmt.Sprintf(", and %s could not be made", units.Counted(unknown, "check"))
	}
	return text + "."
}
