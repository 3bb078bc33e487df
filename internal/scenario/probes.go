package scenario

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/observe/scrape"
)

// Endpoints are where a server tells of itself.
type Endpoints struct {
	Pprof, Metrics string
	Series         []string
	// Sought are series that another of the target's processes may have instead.
	Sought []string
}

// The kinds of profile that do not come from pprof.
const (
	ProfileSyscalls = "syscalls"
	ProfileTCP      = "tcp"
	ProfileTiming   = "timing"
)

var profileKinds = slices.Concat(scrape.Kinds, []string{ProfileSyscalls, ProfileTCP, ProfileTiming})

func probeKeys() []Key {
	return slices.Concat(
		topic(TopicProbe, TargetScope, []Key{
			{Name: "pid", Arg: "N", Repeats: true, needs: needs(alreadyRuns),
				Help: "watch this running process; give one for each URL, or one for all",
				set:  to(commaList(integer(1, 1<<31-1)), func(o *options) *[]int { return &o.pids })},
			{Name: "pprof", Arg: "URL", Repeats: true, needs: needs(ownServer), store: storeURL,
				Help: "a Go server's /debug/pprof, for its runtime's figures and profiles; as many as pids",
				set:  to(commaList(endpoint), func(o *options) *[]string { return &o.pprofs })},
			{Name: "metrics", Arg: "URL", Repeats: true, needs: needs(ownServer), store: storeURL,
				Help: "its Prometheus or expvar page, for the same figures and for series; as many as pids",
				set:  to(commaList(endpoint), func(o *options) *[]string { return &o.pages })},
			{Name: "series", Arg: "NAME", Repeats: true, needs: needs(aMetricsPage),
				Help: `a Prometheus series to record, such as 'queue_length{queue="mail"}'`,
				set:  to(listOf(selector), func(o *options) *[]string { return &o.Series })},
		}),
		topic(TopicProbe, TopScope, []Key{
			{Name: "profile", Arg: "KINDS", Repeats: true, set: setProfile, Help: "probes that slow a server: all, or some of " + strings.Join(profileKinds, ", ")},
			{Name: "probes", Help: "--probes=false watches no server, not even one that rpclab starts",
				set: func(o *options, v Value) error {
					on, err := boolean(o.reader, v)
					o.Unwatched = !on
					return err
				}},
		}),
	)
}

// profileSpellings are the other names that people and pprof use.
var profileSpellings = map[string]string{
	"alloc": "allocs", "allocations": "allocs", "goroutines": "goroutine", "mem": "heap", "memory": "heap", "syscall": ProfileSyscalls,
}

func setProfile(o *options, v Value) error {
	given, err := commaList(func(r *reader, v Value) (string, error) {
		if kind, other := profileSpellings[strings.ToLower(strings.TrimSpace(v.Text))]; other {
			return kind, nil
		}
		return oneOf(append([]string{"all"}, profileKinds...)...)(r, v)
	})(o.reader, v)
	o.Profile = slices.DeleteFunc(slices.Clone(profileKinds), func(kind string) bool {
		return !slices.Contains(given, kind) && !slices.Contains(given, "all")
	})
	return err
}

// endpoint takes a URL, or one without its http://, or a port on this machine.
func endpoint(r *reader, v Value) (string, error) {
	text, err := word(r, v)
	if err != nil {
		return "", err
	}
	if _, notPort := strconv.Atoi(text); notPort == nil {
		text = ":" + text
	}
	if strings.HasPrefix(text, ":") {
		text = "localhost" + text
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	r.secrets.AddURL(text)
	if u, err := url.Parse(text); err != nil || !webURL.MatchString(text) || u.Hostname() == "" {
		return "", errors.New("it takes an http:// or https:// URL, HOST:PORT or a port")
	}
	return text, nil
}

// dealEndpoints gives a target its own of the endpoints, where one was given for each running server.
func (s *Scenario) dealEndpoints(o *options, src *source) error {
	if o.Stack != "" { // the lab gives it its own
		return nil
	}
	for key, deal := range map[string]struct {
		given []string
		to    *string
	}{"metrics": {o.pages, &o.Metrics}, "pprof": {o.pprofs, &o.Pprof}} {
		switch n := len(deal.given); {
		case n == 1:
			*deal.to = deal.given[0]
		case n > 1 && o.Start.Args == nil && n == s.running:
			*deal.to = deal.given[src.nthRunning]
		case n > 1:
			return o.given[key].faultf("%d were given for %d running servers: give one for each, or one for all", n, s.running)
		}
	}
	return nil
}

// Profiles reports whether the target has a trial of its own for the probes that slow a server.
// Only a lone trial takes them itself.
func (s *Scenario) Profiles() bool {
	return len(s.Profile) > 0 && s.Mode != Capacity && (s.Mode != Run || s.Rounds*len(s.Targets) > 1)
}

func (s *Scenario) checkProbes() error {
	for _, t := range s.Targets {
		asked := len(s.Profile) > 0 || t.PID != 0 || t.Pprof+t.Metrics != "" || t.Series != nil
		if s.Unwatched && asked {
			return s.given["probes"].faultf("it switches off the probes that other keys ask for; drop one or the other")
		}
	}
	return nil
}
