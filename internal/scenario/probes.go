package scenario

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/keys"
	"rpclab/internal/observe/scrape"
)

// Endpoints are where a server tells of itself.
type Endpoints struct {
	Pprof, Metrics string
	// MoreMetrics are the pages of the server's other replicas. Like Metrics, they are no part of a fingerprint.
	MoreMetrics []string `json:"-"`
	Series      []string
	// Sought are series that another of the target's processes may have instead.
	Sought []string
}

// The kinds of profile that do not come from pprof.
const (
	ProfileGC       = "gc"
	ProfileSyscalls = "syscalls"
	ProfileTCP      = "tcp"
	ProfileTiming   = "timing"
)

// maxPages limits the replicas of one server, each of whose pages is read about once a second.
const maxPages = 64

var profileKinds = slices.Concat(scrape.Kinds, []string{ProfileGC, ProfileSyscalls, ProfileTCP, ProfileTiming})

var probeKeys = topic("Probes", keys.TargetScope, keys.Loading, keys.Shapes, keys.Table{
	watchKey("pid", "", "watch this running process; give one for each URL, or one for all",
		keys.Integer(1, 1<<31-1), &aTarget.PID, func(pid int) Watched { return Watched{PID: pid} }),
	watchKey("container", "NAME", "watch this running container of Docker, podman or containerd, in place of a pid",
		containerName, &aTarget.Container, func(name string) Watched { return Watched{Container: name} }),
	watchKey("cgroup", "PATH", "watch all that runs in this cgroup, in place of a pid",
		keys.Word, &aTarget.Cgroup, func(path string) Watched { return Watched{Cgroup: path} }),
	{Name: "pprof", Effect: keys.Compared, Needs: needs(ownServer),
		Help: "a Go server's /debug/pprof, for its runtime's metrics and profiles; as many as pids",
		Type: endsIn(to(keys.CommaList(endpoint), func(o *options) *[]string { return &o.server.pprofs }), &aProcess.Pprof)},
	{Name: "metrics", Effect: keys.Compared, Needs: needs(ownServer),
		Help: "its Prometheus or expvar page, for CPU, memory, runtime metrics and series; as many as pids, or one for each replica",
		Type: endsIn(to(keys.CommaList(endpoint), func(o *options) *[]string { return &o.server.pages }), &aProcess.Metrics)},
	{Name: "series", Traits: keys.Unvaried, Needs: needs(aMetricsPage),
		Help: `a Prometheus series to record, such as 'queue_length{queue="mail"}'`,
		Type: in(keys.ListOf(selector), &aProcess.Series)},
	{Name: "profile", Arg: "KINDS", Scope: keys.TopScope,
		Help: "probes that slow a server: all, or some of " + strings.Join(profileKinds, ", "),
		Type: in(profiles, &thePlan.Profile)},
	{Name: "probes", Scope: keys.TopScope, Help: "--probes=false watches no server, not even one that rpclab starts",
		Type: in(negated, &thePlan.Unwatched)},
})

var (
	negated = keys.Then(keys.Boolean, func(_ keys.Reader, on bool) (bool, error) { return !on, nil })
	// selector reads the name of a Prometheus series.
	selector = keys.Then(keys.Word, func(_ keys.Reader, text string) (string, error) { return text, scrape.CheckSeries(text) })
)

// profileSpellings are the other names that people and pprof use.
var profileSpellings = map[string]string{
	"alloc": "allocs", "allocations": "allocs", "goroutines": "goroutine",
	"mem": "heap", "memory": "heap", "syscall": ProfileSyscalls,
}

var profileKind = keys.Scalar(func(text string) (string, error) {
	if kind, other := profileSpellings[strings.ToLower(text)]; other {
		return kind, nil
	}
	return keys.OneOf(append([]string{"all"}, profileKinds...)...).Read(nil, keys.Of(text))
})

var profiles = keys.Then(keys.CommaList(profileKind), func(_ keys.Reader, given []string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(profileKinds), func(kind string) bool {
		return !slices.Contains(given, kind) && !slices.Contains(given, "all")
	}), nil
})

// endpoint takes a URL, or one without its http://, or a port on this machine.
var endpoint = keys.Then(urlText, func(r keys.Reader, text string) (string, error) {
	if _, notPort := strconv.Atoi(text); notPort == nil {
		text = ":" + text
	}
	if strings.HasPrefix(text, ":") {
		text = "localhost" + text
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	r.Secrets().AddURL(text)
	if u, err := url.Parse(text); err != nil || !webURL().MatchString(text) || u.Hostname() == "" {
		return "", errors.New("it takes an http:// or https:// URL, HOST:PORT or a port")
	}
	return text, nil
})

// dealEndpoints gives a target its own of the endpoints, where one was given for each running server.
// Several metrics pages for one server are those of its replicas.
func (s *Scenario) dealEndpoints(o *options, src *source) (err error) {
	if o.target.Stack != "" { // the lab gives it its own
		return nil
	}
	deal := func(given []string) (string, error) {
		switch n := len(given); {
		case n == 0:
			return "", nil
		case n == 1:
			return given[0], nil
		case o.target.Start.Args == nil && n == s.running:
			return given[src.nthRunning], nil
		}
		return "", fmt.Errorf("%d were given for %d running servers: give one for each, or one for all", len(given), s.running)
	}
	o.target.Pprof, err = deal(o.server.pprofs)
	if err != nil {
		return o.given["pprof"].Fault(err)
	}
	given := o.given["metrics"]
	if len(o.server.pages) > 1 && s.isForOneServer(given, src) {
		return given.Fault(o.useReplicaPages())
	}
	o.target.Metrics, err = deal(o.server.pages)
	if err != nil {
		return given.Faultf("%v; the pages of a server's replicas go under its target, in a scenario file", err)
	}
	return nil
}

// isForOneServer reports whether a setting that reaches a target reaches no other, stacks aside.
func (s *Scenario) isForOneServer(given *keys.Setting, src *source) bool {
	if given.IsFlag() {
		return len(s.ownServers) == 1
	}
	isOwn := slices.Contains(list.Pointers(src.own.Settings), given)
	return isOwn || len(list.Filter(s.ownServers, func(file int) bool { return file == src.file })) == 1
}

func (o *options) useReplicaPages() error {
	pages := o.server.pages
	switch {
	case o.server.replicas > 0:
		return errors.New("rpclab starts these replicas, and reads each one's page: give one, with a port such as ${port.metrics}")
	case len(pages) > maxPages:
		return fmt.Errorf("%d pages are more than the limit of %d", len(pages), maxPages)
	case len(list.Distinct(pages, strings.Clone)) < len(pages):
		return errors.New("a page is given twice, so its replica would count twice")
	}
	o.target.Metrics, o.target.MoreMetrics = pages[0], pages[1:]
	return nil
}

// Profiles reports whether the target has a trial of its own for the probes that slow a server.
// Only a lone trial takes them itself.
func (s *Scenario) Profiles() bool {
	return len(s.Profile) > 0 && (s.Mode != Run || s.Rounds*len(s.Targets) > 1)
}

func (s *Scenario) checkProbes() error {
	for _, t := range s.Targets {
		asked := len(s.Profile) > 0 || t.Watched != Watched{} || t.Pprof+t.Metrics != "" || t.Series != nil
		if s.Unwatched && asked {
			return s.given["probes"].Faultf("it switches off the probes that other keys ask for; drop one or the other")
		}
	}
	return nil
}
