package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

const maxPorts = 100

// reader converts one target's values, and fills in their variables.
type reader struct {
	*fileCache
	table     keys.Table
	protocols spec.Protocols
	free      func() (int, error)
	// ports are by name, where "" is the target's own.
	ports   map[string]*port
	secrets secret.Set
	// executable and seed are for the command of a stack.
	executable string
	seed       uint64
	// configured is true within a service that has a configuration.
	configured bool
	// profiles collects those that a target's build names, and is nil elsewhere.
	profiles *[]ProfileUse
}

func (r *reader) Secrets() *secret.Set { return &r.secrets }

type port struct {
	number, uses int
	where        string // of the first use
}

func (r *reader) port(name, where string) (int, error) {
	p := r.ports[name]
	if p == nil {
		if len(r.ports) == maxPorts {
			return 0, fmt.Errorf("a target has more than the limit of %d ports", maxPorts)
		}
		number, err := r.free()
		if err != nil {
			return 0, err
		}
		p = &port{number: number, where: where}
		r.ports[name] = p
	}
	p.uses++
	return p.number, nil
}

// madeUpPorts returns a source of ports for planning.
func madeUpPorts() func() (int, error) {
	next := 10000
	return func() (int, error) {
		next++
		return next, nil
	}
}

var (
	// variable matches ours, their misspellings and a shell's, up to the first word of any other.
	variable = lazy.Regexp(`\$?\$\{\s*([A-Za-z_]\w*)(?:\.([\w.-]{0,100}))?\s*\}?`)
	// The typing slips that leave "env" or "port" plain to see.
	nearOurs = lazy.Regexp(`^(?i:[env]{2,4}|environ(ment)?|[port]{3,5}s?)$`)
)

// shown returns a URL or a path that has been read, with its ${env.NAME} left in.
func (r *reader) shown(v keys.Value) string {
	text := strings.TrimSpace(v.Text)
	if v.Dir == "" || v.Expanded {
		return text
	}
	return variable().ReplaceAllStringFunc(text, func(found string) string {
		match := variable().FindStringSubmatch(found)
		if p := r.ports[match[2]]; match[1] == "port" && p != nil && !strings.HasPrefix(found, "$$") {
			return strconv.Itoa(p.number)
		}
		return found
	})
}

// Expand fills in the variables of a file's text.
func (r *reader) Expand(v keys.Value, strict bool) (_ string, err error) {
	size := 0
	text := variable().ReplaceAllStringFunc(v.Text, func(found string) (value string) {
		if err == nil {
			value, err = r.variable(found, v.Where, strict)
		}
		size += len(value)
		if size > keys.MaxFileSize {
			err = errors.New("its variables expand past the limit of 2 MiB")
		}
		return value
	})
	return text, err
}

func (r *reader) variable(found, where string, strict bool) (string, error) {
	match := variable().FindStringSubmatch(found)
	kind := match[1]
	name := match[2]
	closed := strings.HasSuffix(found, "}")
	dotted := strings.Contains(found, ".")
	switch {
	case strings.HasPrefix(found, "$$"):
		return found[1:], nil
	case closed && kind == "port" && dotted == (name != ""):
		number, err := r.port(name, where)
		return strconv.Itoa(number), err
	case r.configured && (found == ConfigFile || found == ConfigDir):
		return found, nil
	case found == ConfigFile && strict:
		return "", errors.New(ConfigFile + " can stand only in a service that has a config or a config-file")
	case closed && kind == "profile" && name != "" && (strict || r.profiles != nil):
		return r.profile(name, where)
	case closed && kind == "env" && name != "":
		value, ok := r.lookupEnv(name)
		if !ok {
			return "", fmt.Errorf("the environment variable %s is not set", name)
		}
		r.secrets.AddVariable(name, value)
		return value, nil
	case !strict && (!nearOurs().MatchString(kind) || !dotted && kind == strings.ToUpper(kind)): // ${PORT} is a shell's
		return found, nil
	case !closed:
		found += "..."
	}
	ours := "${env.NAME}, ${port} and ${port.NAME}"
	if r.profiles != nil {
		ours = "${profile.TARGET}, " + ours
	}
	return "", fmt.Errorf("%s is not one of %s; write $${ to keep it as text", strings.Join(strings.Fields(found), " "), ours)
}

// checkPorts finds the ports that can only be slips, as each new name silently gets a port of its own.
func (r *reader) checkPorts(t *Target) error {
	told := slices.Concat(t.Start.Args, t.Env, t.BeforeTrial.Args)
	var services []string
	for _, s := range t.Services {
		told = append(told, s.told()...)
		services = append(services, s.Name)
	}
	for _, e := range t.Events {
		told = append(told, e.Run.Args...)
	}
	for _, name := range slices.Sorted(maps.Keys(r.ports)) {
		p := r.ports[name]
		written := keys.Entry{Key: strings.TrimSuffix("${port."+name, ".") + "}", Where: p.where}
		if !p.in(told) && t.Stack == "" && t.dials(p.number) {
			return written.Faultf("no command is told this port, so nothing would listen on it; put it in start or env")
		}
		if p.uses > 1 || slices.Contains(services, name) {
			continue
		}
		meant := spell.Nearest(name, services)
		if own := r.ports[meant]; meant != "" && own != nil && own.uses == 1 && isSlip(name, meant) {
			return written.Faultf("nothing else has this port; the nearest is ${port.%s}", meant)
		}
	}
	return nil
}

// isSlip reports whether typed is a letter or a swap away from a name that is long enough to tell.
func isSlip(typed, name string) bool {
	return len(name) > 3 && levenshtein.ComputeDistance(typed, name) <= 2
}

// in reports whether any of the texts has the port's number.
func (p *port) in(texts []string) bool {
	digits := strconv.Itoa(p.number)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, digits) })
}

func (t *Target) dials(port int) bool {
	suffix := ":" + strconv.Itoa(port)
	return slices.ContainsFunc(t.groups(), func(g *spec.Group) bool {
		return slices.ContainsFunc(g.Addresses, func(address string) bool { return strings.HasSuffix(address, suffix) })
	})
}
