package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/base/list"
	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/keys"
	"rpclab/internal/observe/host"
)

const defaultReadyTimeout = 30 * time.Second

var stackKey = &keys.Key{Name: "stack", Family: "place", Help: "a reference server to start, in place of a URL",
	Type: in(stackName, &aTarget.Stack),
	Bare: func(string) bool { return true }}

var serverKeys = topic("Server", keys.TargetScope, keys.FileOnly, keys.Shapes, keys.Table{
	{Name: "size", Commands: keys.Sending | keys.Advise, Needs: needs(aStack, aRecord),
		Help: "the size of a stack's record", Default: "1KB",
		Type: in(keys.Size(1), &aTarget.Size)},
	setKey,
	{Name: "pin", Arg: "MODE", Commands: keys.Sending, Needs: needs(aStart), Unset: PinCores,
		Help: "where a server that rpclab starts runs: free, on every core; cores, on its half; " +
			"or numa, on one node of that half, with its memory",
		Type: in(pinMode, &aProcess.Pin)},
	{Name: "cpus", Arg: "LIST", Commands: keys.Loading, Needs: needs(aStart),
		Help: "pin a server that rpclab starts to these CPUs, such as 0-3,6", Unset: "half the cores",
		Type: in(cpuList(), &aProcess.CPUs)},
	{Name: "numa-node", Commands: keys.Loading, Needs: needs(aStart), Help: "pin it, and its memory, to this NUMA node",
		Type: in(numaNode, &aProcess.NUMANode)},
	stackKey,
	{Name: "build", Help: "a command to run once, before the first trial; it can name an earlier target's CPU profile",
		Type: endsIn(by(command.Form, setBuild), &aProcess.Build)},
	{Name: "source", Traits: keys.Unvaried, Needs: needs(aBuild),
		Help: "run build, start and before-trial in a copy of a server's source that rpclab ships: ladder",
		Type: in(keys.OneOf(catalog.Ladder), &aTarget.Source)},
	{Name: "start", Needs: needs(aURL), Help: "the command that runs the server, in the foreground, for each trial",
		Type: in(command, &aProcess.Start)},
	{Name: "env", Traits: keys.Merges, Needs: needs(aCommand), Help: "environment variables for the target's commands",
		Type: endsIn(by(environment().Form, setEnv), &aProcess.Env)},
	{Name: "ready", Effect: keys.Compared, Needs: needs(aStart),
		Help: "how to tell that the server is ready", Unset: "its URL's port accepts a connection",
		Type: in(ready, &aProcess.Ready)},
	{Name: "ready-timeout", Needs: needs(aStart), Help: "how long that may take", Default: defaultReadyTimeout.String(),
		Type: in(keys.Duration, &aProcess.ReadyTimeout)},
	{Name: "before-trial", Help: "a command to run once the servers are ready, before the load",
		Type: in(command, &aTarget.BeforeTrial)},
	// The keys above end in each service's fields too, which leaves its configuration.
	{Name: "services", Traits: keys.Merges, Help: "other servers, started with each target and watched",
		Type: endsIn(by(servicesForm, setServices), &aProcess.Config.Text)},
	{Name: "events", Help: "commands to run, or servers to kill, at set times in a trial",
		Type: in(keys.ListOf(event()), &aTarget.Events)},
	{Name: "require", Scope: keys.TopScope, Commands: keys.Loading, Effect: keys.Incidental, Traits: keys.Merges | keys.Public,
		Help: "refuse a machine that does not meet this, such as cores=4; see rpclab doctor", Type: by(assignments.Form, setRequire)},
})

// serverOptions are the keys of a target's server that are dealt out among targets, or make further processes.
type serverOptions struct {
	baseline      string
	watched       watchedList
	pprofs, pages []string
	proxyOptions
	proxySettings
}

func environment() keys.Parser[[]string] {
	parser := keys.Then(assignments, func(r keys.Reader, given []keys.Pair) (env []string, _ error) {
		for _, p := range given {
			if p.Name == "" || strings.ContainsAny(p.Name, "= \x00") {
				return nil, keys.At(p.Where, errors.New("a name is empty, or holds a space or ="))
			}
			env = append(env, p.Name+"="+p.Value)
			r.Secrets().AddSetting(p.Name, p.Value)
		}
		return env, nil
	})
	parser.Store = keys.StoreNames
	return parser
}

var signal = keys.NewParser(signalName.Form, func(r keys.Reader, v keys.Value) (string, error) {
	if strings.HasPrefix(strings.ToUpper(v.Text), "SIG") {
		v.Text = v.Text[len("SIG"):]
	}
	return signalName.Read(r, v)
})

var signalName = keys.OneOf("KILL", "TERM", "INT", "HUP", "STOP", "CONT")

func event() keys.Parser[Event] {
	record := keys.Record(Event{At: -1},
		keys.Into("at", "the time from the start of the measured load", keys.DurationOrZero,
			func(e *Event) *time.Duration { return &e.At }),
		keys.Into("run", "a command", command, func(e *Event) *Command { return &e.Run }),
		keys.Into("kill", "a service's name, server, or a replica such as server-1", keys.Word, func(e *Event) *string { return &e.Kill }),
		keys.Into("signal", "what kill sends (KILL)", signal, func(e *Event) *string { return &e.Signal }),
	)
	record.Schema = keys.Requiring("at", record.Schema)
	return keys.Then(record, func(_ keys.Reader, e Event) (Event, error) {
		if e.At < 0 || (e.Kill == "") == (e.Run.Args == nil) || e.Signal != "" && e.Kill == "" {
			return e, errors.New("an event takes at, and either run or kill; signal goes with kill")
		}
		if e.Kill != "" {
			e.Signal = cmp.Or(e.Signal, "KILL")
		}
		return e, nil
	})
}

func setEnv(o *options, v keys.Value) error {
	inner, err := environment().Read(o, v)
	o.target.Env = slices.Concat(o.target.Env, inner) // the last of a name counts
	return err
}

// finishServer checks what the keys of a target's server say together.
func (t *Target) finishServer(events *keys.Setting) error {
	var started []string
	for _, s := range t.Services {
		started = append(started, s.Name)
	}
	if t.Start.Args != nil {
		started = append(started, TheServer)
		t.Watched = Watched{}
		if !t.Ready.given() {
			t.Ready.Address = t.Groups[0].Addresses[0]
		}
	}
	if t.Replicas != nil {
		started = started[:len(t.Services)]
		for _, c := range t.Replicas {
			started = append(started, c.Name)
		}
	}
	length, known := t.Length()
	for i, e := range t.Events {
		where := events.Value.Items()[i].Where
		if e.Kill == t.Name && !slices.Contains(started, e.Kill) {
			t.Events[i].Kill, e.Kill = TheServer, TheServer
		}
		if e.Kill == TheServer && t.Replicas != nil {
			return events.Fault(keys.At(where, errors.New("the server has replicas: name one, such as server-1")))
		}
		if e.Kill != "" && !slices.Contains(started, e.Kill) {
			hint := spell.Hint(e.Kill, started)
			return events.Fault(keys.At(where, fmt.Errorf("%q cannot be killed, as rpclab does not start it%s", e.Kill, hint)))
		}
		if known && e.At >= length {
			return events.Fault(keys.At(where, fmt.Errorf("one is at %v, but the trial lasts %v", e.At, length)))
		}
	}
	list.Sort(t.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	return nil
}

// The values of pin, which places a server without naming this machine's CPUs.
const (
	PinFree  = "free"  // on every core, the generator's too
	PinCores = "cores" // on the cores that the generator leaves, as by default
	PinNUMA  = "numa"  // on those of them in one NUMA node, with its memory there
)

var (
	pinMode  = keys.OneOf(PinFree, PinCores, PinNUMA)
	numaNode = optional(keys.Integer(0, 1023))
)

// cpuList takes Linux's form, such as 0-3,6, or a list of its parts.
func cpuList() keys.Parser[[]int] {
	list := keys.Then(keys.ListOf(keys.Scalar(cpuset.Parse)), func(_ keys.Reader, parts [][]int) ([]int, error) {
		if parts == nil {
			return nil, errors.New("it names no CPU")
		}
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(parts...)))), nil
	})
	list.Repeats = false // the last flag counts
	return list
}

// checkPin refuses two keys that each say where a process runs.
func (p *Process) checkPin() error {
	if (p.Pin == PinFree || p.Pin == PinNUMA) && (p.CPUs != nil || p.NUMANode != nil) {
		return errors.New("pin " + p.Pin + " chooses the server's CPUs, and so do cpus and numa-node: keep one")
	}
	return nil
}

// cannotPin says why this machine cannot place the process as its pin asks, if it cannot.
func (p *Process) cannotPin() error {
	if p.Start.Args == nil { // the key is meant for another target
		return nil
	}
	switch p.Pin {
	case PinCores:
		if _, _, separate := cpuset.Split(); !separate {
			return errors.New("pin cores needs 2 cores or more, on Linux")
		}
	case PinNUMA:
		_, _, err := cpuset.LocalNode(cpuset.Allowed())
		return err
	}
	return nil
}

// setRequire adds to the outer requirements, as the machine must meet those of every file.
func setRequire(o *options, v keys.Value) error {
	given, err := assignments.Read(o, v)
	for _, p := range given {
		requirement, err := host.ParseRequirement(keys.Canonical(p.Name), p.Value)
		if err != nil {
			return keys.At(p.Where, err)
		}
		o.plan.Require = append(slices.Clip(o.plan.Require), requirement)
	}
	return err
}
