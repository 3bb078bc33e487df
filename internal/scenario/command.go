package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

var (
	shellOperator = lazy.Regexp(`^(&&?$|\|\|?$|;$|<$|[12&]?>)`)
	assignment    = lazy.Regexp(`^\w+=`)
	// What splitting drops without a word: a Windows path's backslashes, and the end of a script's line.
	lostInSplit = lazy.Regexp(`\\\w|[^\\]\n`)
	// The argument after one of these is a script, such as that of sh -c.
	scriptOption = lazy.Regexp(`(?i)^(-[a-z]{0,3}[ce]|/c|-command)$`)
)

// command takes a list of arguments, or a line.
var command = keys.NewParser(keys.Form{
	Schema: keys.AnyOf(keys.AnyString, keys.Schema{"type": "array", "items": keys.AnyScalar, "minItems": 1}),
	Store:  storeProgram,
}, readCommand)

// storeProgram keeps a command's program alone.
func storeProgram(v keys.Value, _ secret.Set) any {
	var words []string
	for _, item := range v.Items() {
		words = append(words, strings.Fields(item.Text)...)
	}
	if len(words) > 1 {
		return []string{words[0], secret.Mask}
	}
	return words
}

func readCommand(r keys.Reader, v keys.Value) (_ Command, err error) {
	items := v.Items()
	if v.Kind == keys.Single {
		items, err = splitLine(v)
		if err != nil {
			return Command{}, err
		}
	}
	if len(items) > keys.MaxItems {
		return Command{}, keys.ErrTooMany
	}
	var args []string
	previous := ""
	for _, item := range items {
		text := keys.Strict
		if scriptOption().MatchString(previous) {
			text = keys.Text
		}
		arg, err := text.Read(r, item)
		if err != nil {
			return Command{}, keys.At(item.Where, err)
		}
		args = append(args, arg)
		previous = arg
	}
	if len(args) == 0 || args[0] == "" {
		return Command{}, errors.New("it names no program")
	}
	if assignment().MatchString(args[0]) {
		return Command{}, errors.New("no shell reads a command, so it cannot begin with NAME=VALUE; put that in env")
	}
	r.Secrets().AddArguments(args[1:])
	return Command{args, v.Dir}, nil
}

// splitLine comes before the variables are filled in, so a variable's value is always one argument.
func splitLine(line keys.Value) (items []keys.Value, _ error) {
	text := variable().ReplaceAllStringFunc(strings.TrimSpace(line.Text), func(found string) string {
		if strings.HasSuffix(found, "}") {
			return strings.Join(strings.Fields(found), "")
		}
		return found
	})
	words, err := shellquote.Split(text)
	if err != nil {
		return nil, errors.New("a quote is not closed")
	}
	if i := slices.IndexFunc(words, shellOperator().MatchString); i >= 0 {
		return nil, fmt.Errorf(`no shell reads a command, so %s would be an argument; write [sh, -c, "..."]`,
			shellOperator().FindString(words[i]))
	}
	if len(lostInSplit().FindAllString(text, -1)) > len(lostInSplit().FindAllString(strings.Join(words, " "), -1)) {
		return nil, errors.New(`a backslash or a line break outside quotes would be lost; write a list of arguments, or [sh, -c, "..."]`)
	}
	for _, line.Text = range words {
		items = append(items, line)
	}
	return items, nil
}

// Ready is how to tell that a process is ready. At most one field is set.
type Ready struct {
	Address string // accepts a connection; "host:port" or "unix:PATH"
	URL     string // answers a GET with a status below 400
	Log     string // has appeared in its output
	Command Command
}

func (r *Ready) given() bool { return r.Address+r.URL+r.Log != "" || r.Command.Args != nil }

var ready = keys.NewParser(keys.Form{
	Schema: keys.AnyOf(keys.OfType("integer"), command.Schema, readySign.Schema),
	Store:  storeReady,
}, readReady)

var readySign = keys.Record(Ready{},
	keys.Into("address", "HOST:PORT or unix:PATH, which accepts a connection", address, func(r *Ready) *string { return &r.Address }),
	keys.Into("url", "it answers a GET with a status below 400", readyURL, func(r *Ready) *string { return &r.URL }),
	keys.Into("log", "text that has appeared in the output", maskedText, func(r *Ready) *string { return &r.Log }),
	keys.Into("command", "it exits with status 0", command, func(r *Ready) *Command { return &r.Command }),
)

var (
	maskedText = keys.NewParser(keys.Form{Schema: keys.AnyScalar, Store: keys.Masked}, keys.Word.Read)
	urlText    = keys.NewParser(keys.Form{Arg: "URL", Schema: keys.AnyScalar, Store: keys.StoreURL}, keys.Word.Read)
	webURL     = lazy.Regexp(`^(?i)https?://`)
)

var webProtocol = spec.Protocols{{Schemes: spec.SchemePair("http", spec.AnyHTTP, "80", "443")}}

var readyURL = keys.Then(urlText, func(r keys.Reader, text string) (string, error) {
	r.Secrets().AddURL(text)
	if !webURL().MatchString(text) {
		return "", errors.New("it does not begin with http:// or https://")
	}
	_, err := webProtocol.ParseURL(text)
	return text, err
})

func readReady(r keys.Reader, v keys.Value) (sign Ready, err error) {
	switch {
	case v.Kind == keys.List:
		sign.Command, err = command.Read(r, v)
		return sign, err
	case v.Kind == keys.Map && len(v.Map) != 1:
		return sign, errors.New("it takes one of address, url, log and command")
	case v.Kind == keys.Map:
		return readySign.Read(r, v)
	}
	text, err := keys.Word.Read(r, v)
	if err != nil {
		return sign, err
	}
	if _, notPort := strconv.Atoi(text); notPort == nil {
		return Ready{Address: "localhost:" + text}, spec.CheckAddress("localhost:" + text)
	}
	if webURL().MatchString(text) {
		sign.URL, err = readyURL.Read(r, v.WithText(text))
		return sign, err
	}
	sign.Address, err = address.Read(r, v.WithText(strings.TrimPrefix(text, "tcp://")))
	if err != nil {
		err = errors.New("it takes a port, HOST:PORT, an http:// URL, a command as a list, or {log: TEXT}")
	}
	return sign, err
}

func storeReady(v keys.Value, secrets secret.Set) any {
	switch v.Kind {
	case keys.List:
		return storeProgram(v, secrets)
	case keys.Map:
		return readySign.Store(v, secrets)
	}
	return keys.StoreURL(v, secrets)
}

// Building is what a target's build needs besides its command.
type Building struct {
	// Source names the shipped source in whose copy the lab runs the target's own commands, if there is one.
	Source string
	// BuiltWith are the CPU profiles that the command names.
	BuiltWith []ProfileUse
}

// ProfileUse is a ${profile.TARGET}. It stays in the command until the lab has taken the profile.
type ProfileUse struct {
	Variable string
	// Of is that target's place in Targets, at the first point of any sweep.
	Of int

	name, where string
}

func setBuild(o *options, v keys.Value) (err error) {
	o.target.BuiltWith = nil
	o.profiles = &o.target.BuiltWith
	defer func() { o.profiles = nil }()
	o.target.Build, err = command.Read(o, v)
	return err
}

// profile reads a ${profile.NAME}.
func (r *reader) profile(name, where string) (string, error) {
	variable := "${profile." + name + "}"
	if r.profiles == nil {
		return "", errors.New(variable + " can stand only in a target's build")
	}
	*r.profiles = append(*r.profiles, ProfileUse{Variable: variable, name: name, where: where})
	return variable, nil
}

// missingForSource names a program without which the target's shipped source cannot be built or served.
func (s *Server) missingForSource() error {
	if s.Source == "" {
		return nil
	}
	return catalog.LadderAvailable(slices.ContainsFunc(s.Services, func(service Service) bool {
		return service.Start.Args != nil && service.Start.Args[0] == "redis-server"
	}))
}

// linkProfiles finds the target of each profile that a build names. As that must be an earlier one, no circle can form.
func (s *Scenario) linkProfiles() error {
	for i, t := range s.Targets {
		for n, use := range t.BuiltWith {
			of, err := s.profiled(use.name, i)
			if err != nil {
				return (&keys.Entry{Key: "build", Where: use.where}).Faultf("%s: %w", use.Variable, err)
			}
			t.BuiltWith[n].Of = of
		}
	}
	return nil
}

// profiled returns the place of the named target, if its profile can be taken for the build of the one at user.
// It looks in that one's own file, as a target is renamed where another file has its name too.
func (s *Scenario) profiled(name string, user int) (int, error) {
	place := func(name string) int {
		return slices.IndexFunc(s.sources, func(src source) bool { return src.file == s.sources[user].file && src.own.Name == name })
	}
	of, own := place(name), place(s.sources[user].own.Name)
	if why := s.Omitted[name]; of < 0 && why != "" {
		return 0, fmt.Errorf("%s cannot run here: %s", name, why)
	} else if of < 0 {
		var names []string
		for _, src := range s.sources {
			if src.file == s.sources[user].file && !slices.Contains(names, src.own.Name) {
				names = append(names, src.own.Name)
			}
		}
		return 0, fmt.Errorf("this file has no target %q%s", name, spell.Hint(name, names))
	}
	switch t, built := s.Targets[of], s.Targets[own]; {
	case of == own:
		return 0, fmt.Errorf("%s cannot be built with its own profile; put a target that is built without one before it", name)
	case of > own:
		return 0, fmt.Errorf("%s comes after %s, and a build can name only an earlier target", name, built.Name)
	case t.Pprof == "":
		return 0, fmt.Errorf("%s has no pprof to take a profile from; give it that key, with its server's /debug/pprof", name)
	case t.Groups[0].Relative:
		return 0, fmt.Errorf("the rate of %s is a multiple of a capacity, which is found only after the builds; give it a plain rate",
			name)
	case t.Start.Args != nil && slices.Equal(t.Start.Args, built.Start.Args) && slices.Equal(t.Env, built.Env):
		return 0, fmt.Errorf("%s and %s have the same start, so both would run the later build; give each a program of its own",
			name, built.Name)
	}
	return of, nil
}
