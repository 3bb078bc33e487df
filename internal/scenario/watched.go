package scenario

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/list"
	"rpclab/internal/keys"
	"rpclab/result"
)

// Watched names a server that is already running. At most one field is set.
type Watched struct {
	PID       int
	Container string `json:",omitempty"`
	Cgroup    string `json:",omitempty"`
}

// String returns the key and its value, such as "pid 7", or "" if the user named no server.
func (w Watched) String() string {
	switch {
	case w.PID != 0:
		return fmt.Sprint("pid ", w.PID)
	case w.Container != "":
		return "container " + w.Container
	case w.Cgroup != "":
		return "cgroup " + w.Cgroup
	}
	return ""
}

// watchedList is the value of the innermost of the keys pid, container and cgroup.
type watchedList struct {
	key     string
	servers []Watched
}

// watchKey is one of those keys. field is the one of aTarget that it ends in.
func watchKey[T any](name, arg, help string, item keys.Parser[T], field *T, wrap func(T) Watched) *keys.Key {
	parser := keys.Then(keys.CommaList(item), func(_ keys.Reader, given []T) (watchedList, error) {
		return watchedList{name, list.Map(given, wrap)}, nil
	})
	return &keys.Key{Name: name, Arg: arg, Help: help, Family: "watched", Conflict: "each names the server to watch",
		Effect: keys.Incidental, Traits: keys.Unvaried, Needs: needs(alreadyRuns),
		Type: endsIn(to(parser, func(o *options) *watchedList { return &o.server.watched }), field)}
}

// containerPattern is what Docker, podman and nerdctl allow. Docker prints a name with a slash before it.
var containerPattern = lazy.Regexp(`^/?[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)

var containerName = keys.Then(keys.Word, func(_ keys.Reader, text string) (string, error) {
	if !containerPattern().MatchString(text) {
		return "", fmt.Errorf("%.80q is not a container's name or id, as docker ps shows them", text)
	}
	return strings.TrimPrefix(text, "/"), nil
})

// dealWatched deals out the pids, containers or cgroups that were given once for several running servers.
// All points of a sweep share a target's.
func (s *Scenario) dealWatched() error {
	type deal struct {
		watchedList
		given   *keys.Setting
		running []int // places among the sources
	}
	var deals []*deal
	targets := len(s.sources) / max(len(result.Points(s.Sweep)), 1)
	for i := range s.sources[:targets] {
		o, err := s.preview(s.sources[i].layers()...)
		if err != nil {
			return err
		}
		if o.target.Stack == "" {
			s.ownServers = append(s.ownServers, s.sources[i].file)
		}
		if o.target.Stack != "" || o.target.Start.Args != nil {
			continue
		}
		s.sources[i].nthRunning = s.running
		s.running++
		watched := o.server.watched
		if watched.servers == nil {
			continue
		}
		given := o.given[watched.key]
		n := slices.IndexFunc(deals, func(d *deal) bool { return d.given.Where == given.Where && slices.Equal(d.servers, watched.servers) })
		if n < 0 {
			n = len(deals)
			deals = append(deals, &deal{watchedList: watched, given: given})
		}
		deals[n].running = append(deals[n].running, i)
	}
	for _, d := range deals {
		if len(d.servers) > 1 && len(d.servers) != len(d.running) {
			return d.given.Faultf("%d %ss were given for %d running servers: give one for each, or one for all",
				len(d.servers), d.key, len(d.running))
		}
		for n, i := range d.running {
			s.sources[i].watched = d.servers[n%len(d.servers)]
		}
	}
	for i := targets; i < len(s.sources); i++ {
		s.sources[i].watched = s.sources[i%targets].watched
		s.sources[i].nthRunning = s.sources[i%targets].nthRunning
	}
	return nil
}
