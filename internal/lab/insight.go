package lab

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"rpclab/internal/analysis/explain"
	"rpclab/internal/analysis/profile"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// gather closes the window of the probes that a server answers, or that trace it. They bound their
// own waits, so an interrupted trial keeps its figures too.
func (t *trial) gather(ctx context.Context, out *result.Trial, origin time.Time) {
	ctx = context.WithoutCancel(ctx)
	var mu sync.Mutex
	insights, lacks := map[string]*result.Insight{}, map[string][]error{}
	t.servers.each(func(s *server) {
		in, errs := t.insight(ctx, s, origin)
		mu.Lock()
		defer mu.Unlock()
		lacks[s.name] = errs
		if !reflect.ValueOf(*in).IsZero() {
			insights[s.name] = in
		}
	})
	out.Profiled = t.probes.slow
	if len(insights) > 0 {
		out.Insights = insights
	}
	for _, s := range t.servers {
		if s.gone || s.process != nil && s.ended() { // which is told already, and is why nothing answered
			continue
		}
		told := map[string]bool{} // the runtime's probe and the profiles' may lack the same endpoint
		for _, err := range lacks[s.name] {
			if why := strings.TrimSuffix(err.Error(), "."); !told[why] {
				told[why] = true
				warn(out, result.ProbeUnavailable, "A probe of %s has no figures: %s.", title(s.name), why)
			}
		}
	}
}

func (s *server) ended() bool {
	select {
	case <-s.process.Exited():
		return true
	default:
		return false
	}
}

func (t *trial) insight(ctx context.Context, s *server, origin time.Time) (in *result.Insight, lacks []error) {
	in, lacks = &result.Insight{}, slices.Clone(s.lacks)
	var errs []error
	if s.probe != nil && !s.disowned && s.standsIn == nil {
		lacks = append(lacks, s.probe.Lacks()...)
	}
	if s.tracer != nil {
		var err error
		if in.Syscalls, in.TCP, err = s.tracer.End(); err != nil {
			lacks = append(lacks, err)
		}
	}
	if s.scraper != nil {
		in.Runtime, in.Series, errs = s.scraper.End(ctx, origin)
		lacks = append(lacks, errs...)
	}
	if s.capture != nil {
		t.report(t.progress("reading profiles"))
		captured, errs := s.capture.End(ctx)
		lacks = append(lacks, errs...)
		in.Profiles, errs = t.readProfiles(s, captured, origin)
		lacks = append(lacks, errs...)
	}
	if s.disowned || s.standsIn != nil {
		in.Syscalls, in.TCP = nil, nil
	}
	if s.stranger != nil && (in.Runtime != nil || in.Profiles != nil) { // series may be about any process
		in.Runtime, in.Profiles = nil, nil
		lacks = append(lacks, fmt.Errorf("the runtime at its pprof or metrics address is not that of the whole server: %w", s.stranger))
	}
	return in, lacks
}

// unsafeInName is what a file's name is better without, on any system.
var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9=_]+`)

func (t *trial) readProfiles(s *server, captured scrape.Captured, origin time.Time) (*result.Profiles, []error) {
	if len(captured.Files)+len(captured.Off) == 0 {
		return nil, nil
	}
	p, errs := profile.Read(captured.Files, captured.HeapBefore, captured.TraceBegan.Sub(origin).Seconds())
	if p == nil {
		p = &result.Profiles{}
	}
	p.Off, p.Files = captured.Off, map[string]string{}
	var words []string
	if len(t.Scenario.Targets) > 1 {
		words = append(words, t.secrets().Scrub(t.variant().String()))
	}
	if s.name != scenario.TheServer {
		words = append(words, s.name)
	}
	stem := unsafeInName.ReplaceAllString(strings.Join(words, "-"), "-")
	stem = strings.TrimRight(stem[max(len(stem)-100, 0):], "-") // a URL's end tells more than its start
	for _, kind := range slices.Sorted(maps.Keys(captured.Files)) {
		name := strings.TrimLeft(stem+"-"+kind, "-") + map[bool]string{true: ".out", false: ".pprof"}[kind == "trace"]
		if stored, err := t.Store(name, captured.Files[kind]); err != nil {
			errs = append(errs, err)
		} else {
			p.Files[kind] = stored
		}
	}
	return p, errs
}

// explain follows the record. A search's trials are overloaded on purpose, so nothing in them is a fault.
func (t *trial) explain(out *result.Trial) {
	if t.role == result.RoleSearch {
		return
	}
	if t.probes.has(scenario.ProfileTiming) && out.Timing == nil && out.Requests.OK > 0 {
		remedy := "Have it send one, such as: Server-Timing: handler;dur=1.2"
		if t.target.IsStack {
			remedy = "Of the stacks, those of HTTP and gRPC in Go send one, for unary calls."
		}
		warn(out, result.ProbeUnavailable, "No response had a Server-Timing header or trailer, so the server's parts of the latency are not known. %s", remedy)
	}
	out.Explanation = explain.Trial(out)
	if out.Explanation == nil {
		return
	}
	for _, f := range out.Explanation.Findings {
		if f.Kind == result.Leak {
			warn(out, result.MemoryGrows, "%s That is a leak, or else a cache, a queue or a heap that has yet to fill: run for longer to tell.", f.Evidence)
		}
	}
}
