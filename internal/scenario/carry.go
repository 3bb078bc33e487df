package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/action"
	"rpclab/internal/base/lazy"
	"rpclab/internal/base/list"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// Carried stands in for the files and the environment of the machine where an Input was given.
// No key of the scenario is rewritten, so a path may be absolute, or come from a variable.
type Carried struct {
	Env map[string]string
	// Copies has the path of each file's copy, by the place where the scenario needs it.
	Copies map[string]string
	// Dirs has the folder of the original, by the path of a scenario file's copy.
	Dirs map[string]string
}

// Need is a file that a scenario reads.
type Need struct {
	Kind NeedKind
	// Name is its path, or "-" for standard input.
	Name string
	// Content is set for a NeedData, which has been read already.
	Content []byte
	// Feed is the name of a NeedFeed.
	Feed string
	// Sources, if set, lists all the files that are read for this one, with its imports.
	Sources func() []string
	// Pack, if set, compiles it into a file that needs no import and no compiler, which is copied in its place.
	// PackedName is that file's name, without a folder.
	Pack       func(context.Context) ([]byte, error)
	PackedName string

	renewable bool   // no fingerprint has its content
	origin    string // the same wherever Sources gives the same
}

// NeedKind says what a file is for.
type NeedKind int

// The kinds. A NeedFile is any other, such as a schema, a certificate or a token.
const (
	NeedScenario NeedKind = iota
	NeedData
	NeedFeed
	NeedFile
)

// Carry returns the input that s was read from, made fit for another machine. It passes each file
// to put, which returns the absolute path that its copy will have there.
func (s *Scenario) Carry(put func(Need) string) (Input, error) {
	c := &Carried{Env: s.files.env, Copies: map[string]string{}, Dirs: map[string]string{}}
	input := s.input
	input.Targets = slices.Clone(input.Targets)
	input.Carried = c
	for i, argument := range input.Targets {
		if dir, isFile := s.files.dirs[argument]; isFile {
			input.Targets[i] = put(Need{Kind: NeedScenario, Name: argument})
			c.Dirs[input.Targets[i]] = dir
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.files.data)) {
		c.Copies[dataPlace(name)] = put(Need{Kind: NeedData, Name: name, Content: s.files.data[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Feeds)) {
		c.Copies[feedPlace(name)] = put(Need{Kind: NeedFeed, Name: s.Feeds[name].File, Feed: name})
	}
	for i := range s.Targets {
		target, err := s.Resolve(i, madeUpPorts())
		if err != nil {
			return input, err
		}
		target.replaceFiles(s.table, i, func(place string, need Need) string {
			c.Copies[place] = put(need)
			return c.Copies[place]
		})
	}
	return input, nil
}

// dataPlace is the same whichever system joined the path.
func dataPlace(name string) string { return "data " + strings.ReplaceAll(name, `\`, "/") }
func feedPlace(name string) string { return "feed " + name }

// lookupEnv notes each variable that the scenario names.
func (f *fileCache) lookupEnv(name string) (value string, ok bool) {
	if f.carried != nil {
		value, ok = f.carried.Env[name]
		return value, ok
	}
	value, ok = os.LookupEnv(name)
	if ok {
		f.env[name] = value
	}
	return value, ok
}

// noteDocument notes a scenario file, and gives a copy the folder of its original, so that it names the same data files.
func (f *fileCache) noteDocument(name string, document *keys.Value) {
	f.dirs[name] = document.Dir
	if f.carried != nil {
		document.Walk(func(v *keys.Value) { v.Dir = f.carried.Dirs[name] })
	}
}

// data returns the path to read a data file from.
func (c *Carried) data(name string) string {
	if c == nil {
		return name
	}
	return cmp.Or(c.Copies[dataPlace(name)], name)
}

// standIn makes target i, and the feeds, name the copies.
func (c *Carried) standIn(table keys.Table, i int, t *Target, feeds map[string]Feed) {
	if c == nil {
		return
	}
	t.replaceFiles(table, i, func(place string, _ Need) string { return c.Copies[place] })
	for name, feed := range feeds {
		feeds[name] = Feed{c.Copies[feedPlace(name)], feed.Order}
	}
}

// replaceFiles puts what with returns in place of each file that target i leaves for the lab to read.
// A place is a file's turn in this walk, which is the same on any machine.
func (t *Target) replaceFiles(table keys.Table, i int, with func(place string, need Need) string) {
	turn := 0
	replace := func(need Need) string {
		if need.Name == "" {
			return ""
		}
		turn++
		return with(fmt.Sprintf("file %d of target %d", turn, i), need)
	}
	files := table.Where(func(k *keys.Key) bool { return k.File != nil })
	for _, key := range files.Where(func(k *keys.Key) bool { return k.File.Pack == nil && !k.File.Folder }) {
		t.changeValues(key, func(field any) {
			for _, name := range namesIn(field) {
				*name = replace(Need{Kind: NeedFile, Name: *name, renewable: key.Effect > keys.Routes})
			}
		})
	}
	for _, values := range t.values() {
		*values = pack(files, *values, replace)
	}
	for _, g := range list.Pointers(t.Groups) {
		routes := append([]*spec.Group{g}, list.Pointers(g.OtherRoutes)...)
		for k, call := range list.Pointers(g.Calls) {
			replaceTokens(routes[call.Route], call, replace, k == 0 || call.Route != g.Calls[k-1].Route)
		}
	}
}

// namesIn takes a pointer to a name or to a list of them, which it copies, as other targets may share it.
func namesIn(field any) []*string {
	if names, ok := field.(*[]string); ok {
		*names = slices.Clone(*names)
		return list.Pointers(*names)
	}
	return []*string{field.(*string)}
}

// pack replaces all the files of a protocol's key by the one that it compiles them to, which needs no folder of imports.
func pack(files keys.Table, given keys.Values, replace func(Need) string) keys.Values {
	values := given
	for _, key := range files {
		file, value := key.File, given.Of(key)
		if file.Folder {
			values = values.With(key, nil)
		}
		if file.Pack == nil || value == nil {
			continue
		}
		names, isList := value.([]string)
		if !isList {
			names = []string{value.(string)}
		}
		need := Need{Kind: NeedFile, Name: names[0], PackedName: filepath.Base(names[0]) + file.Extension, origin: fmt.Sprint(names, given)}
		need.Pack = func(ctx context.Context) ([]byte, error) { return file.Pack(ctx, names, given) }
		if file.Sources != nil {
			need.Sources = func() []string { return file.Sources(names, given) }
		}
		value = replace(need)
		if isList {
			value = []string{value.(string)}
		}
		values = values.With(key, nil).With(cmp.Or(file.PackedAs, key), value)
	}
	return values
}

var tokenName = lazy.Regexp(`\bfile\s+("(?:[^"\\]|\\.)*"|` + "`[^`]*`)")

// replaceTokens replaces the names in a call's {{file}} actions. A group's own headers have the first call's dialect and folder.
func replaceTokens(g *spec.Group, call *spec.Call, replace func(Need) string, first bool) {
	if call.Templates == "off" {
		return
	}
	rename := func(use string) string {
		name, _ := strconv.Unquote(tokenName().FindStringSubmatch(use)[1])
		if name != "" && !filepath.IsAbs(name) {
			name = filepath.Join(call.Dir, name)
		}
		return "file " + strconv.Quote(replace(Need{Kind: NeedFile, Name: name, renewable: true}))
	}
	inText := func(text string) string {
		return action.Pattern.ReplaceAllStringFunc(text, func(found string) string {
			return tokenName().ReplaceAllStringFunc(found, rename)
		})
	}
	inHeaders := func(headers []spec.Header) []spec.Header {
		headers = slices.Clone(headers) // other calls share them
		for i := range headers {
			headers[i].Value = inText(headers[i].Value)
		}
		return headers
	}
	call.Path, call.Header = inText(call.Path), inHeaders(call.Header)
	for _, name := range slices.Sorted(maps.Keys(g.Keys)) {
		if headers, ok := g.Keys[name].Value.([]spec.Header); ok && first {
			g.Keys = g.Keys.With(g.Keys[name].Key, inHeaders(headers))
		}
	}
	if !call.Binary && bytes.Contains(call.Data, []byte("file")) {
		call.Data = []byte(inText(string(call.Data)))
	}
}
