package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"rpclab/internal/analysis/profile"
	"rpclab/internal/base/units"
	"rpclab/internal/deploy"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/scenario"
	"rpclab/result"
)

const (
	// longestProfile bounds how far a load is stretched for the profile of a build.
	longestProfile = 30 * time.Second
	// minSamples are 2 s of one core's time. With fewer, chance decides which calls the compiler takes for hot.
	minSamples = 200
)

// unsafeInName is what a file's name is better without, on any system.
var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9=_]+`)

// profileReader sums up a target's profiles, and stores their files.
type profileReader struct {
	target string                                         // for the files' names, unless it is the only one
	store  func(name string, data []byte) (string, error) // nil if no file is to be kept
}

func (r profileReader) read(server string, captured scrape.Captured, origin time.Time) (*result.Profiles, []error) {
	p, errs := profile.Read(captured.Files, captured.HeapBefore, captured.TraceBegan.Sub(origin).Seconds())
	if p == nil {
		p = &result.Profiles{}
	}
	p.Off = captured.Off
	if r.store == nil {
		return p, errs
	}
	p.Files = map[string]string{}
	for _, kind := range slices.Sorted(maps.Keys(captured.Files)) {
		stored, err := r.store(r.fileName(server, kind), captured.Files[kind])
		if err != nil {
			errs = append(errs, err)
			continue
		}
		p.Files[kind] = stored
	}
	return p, errs
}

func (r profileReader) fileName(server, kind string) string {
	stem := r.target
	if server != scenario.TheServer {
		stem += "-" + server
	}
	stem = unsafeInName.ReplaceAllString(stem, "-")
	stem = strings.TrimRight(stem[max(len(stem)-100, 0):], "-") // a URL's end tells more than its start
	extension := ".pprof"
	if kind == "trace" {
		extension = ".out"
	}
	return strings.TrimLeft(stem+"-"+kind, "-") + extension
}

// buildWithProfiles builds the targets that name others' CPU profiles, each after those have been taken.
func buildWithProfiles(ctx context.Context, r *run) (err error) {
	paths := map[int]string{} // by target
	for _, target := range r.Scenario.Targets {
		if target.BuiltWith == nil {
			continue
		}
		for _, use := range target.BuiltWith {
			if paths[use.Of] != "" {
				continue
			}
			paths[use.Of], err = takeProfile(ctx, r, use.Of)
			if err != nil {
				err = fmt.Errorf("taking its profile for the build of %s: %w", target.Name, generate.Ended(ctx, err))
				return r.about(r.Scenario.Targets[use.Of], err)
			}
		}
		if err := r.builds.Build(ctx, target, paths); err != nil {
			return r.about(target, generate.Ended(ctx, err))
		}
	}
	return nil
}

// takeProfile saves a target's CPU profile among the builds, and returns its path. The trial is in no result.
func takeProfile(ctx context.Context, r *run, index int) (path string, _ error) {
	target := r.Scenario.Targets[index]
	prefix, err := r.builds.Path(fmt.Sprint(index, "-"))
	if err != nil {
		return "", err
	}
	p := purpose{
		target:   index,
		seed:     r.Scenario.Seed,
		label:    Progress{Variant: target.Variant(), Role: result.RoleProfile},
		adjust:   func(t *scenario.Target) { stretchLoad(t, profileStretch(r.Scenario, target)) },
		profiles: []string{"cpu"},
		store: func(name string, data []byte) (string, error) {
			return prefix + name, os.WriteFile(prefix+name, data, 0o600)
		},
	}
	var taken *result.Profiles
	err = r.serve(ctx, p, func(ctx context.Context, s *session) error {
		m, err := s.measure(ctx, generate.Window{Seed: p.seed})
		if err == nil {
			taken, err = mainCPUProfile(m.Trial, s.deployment.Servers)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	samples := units.Counted(taken.CPU.Samples, "sample")
	r.note(fmt.Sprintf("%s: took its CPU profile for a build, with %s", target.Name, samples))
	if taken.CPU.Samples < minSamples {
		message := fmt.Sprintf("The CPU profile of %s that a build was given has only %s, so that build may gain less than it could. "+
			"Give more rounds, or a longer or heavier load.", target.Name, samples)
		r.result.Warnings = append(r.result.Warnings, result.Warning{Code: result.ThinProfile, Message: message})
	}
	return taken.Files["cpu"], nil
}

// profileStretch returns how many of a target's trials the profile for a build lasts.
func profileStretch(s *scenario.Scenario, target *scenario.Target) int {
	length, known := target.Length()
	if !known || length <= 0 {
		return s.Rounds
	}
	times := s.Rounds
	if s.Sequential { // where that is only the fewest
		times = max(times, int(scenario.LongestTrial/length))
	}
	return max(min(times, int(longestProfile/length)), 1)
}

// mainCPUProfile returns the profiles of the server or its first replica, if they are of calls that succeeded.
func mainCPUProfile(t *result.Trial, servers []*deploy.Server) (*result.Profiles, error) {
	if t.Requests.OK == 0 {
		return nil, errors.New("no call succeeded; rpclab call shows why")
	}
	main := servers[slices.IndexFunc(servers, (*deploy.Server).IsMain)]
	if in := t.Insights[main.Name]; in != nil && in.Profiles != nil && in.Profiles.CPU != nil && in.Profiles.Files["cpu"] != "" {
		return in.Profiles, nil
	}
	var why []string
	for _, w := range t.Warnings {
		if w.Code == result.ProbeUnavailable {
			why = append(why, w.Message)
		}
	}
	return nil, errors.New(cmp.Or(strings.Join(why, " "), "its pprof gave none"))
}

// stretchLoad makes each stage last, and each count of calls go on, that many times as long.
func stretchLoad(target *scenario.Target, times int) {
	for i := range target.Groups {
		g := &target.Groups[i]
		g.Requests *= int64(times)
		g.Shape = slices.Clone(g.Shape)
		for n, stage := range g.Shape {
			if stage.Length < pace.Forever/time.Duration(times) {
				g.Shape[n].Length *= time.Duration(times)
			}
		}
	}
}
