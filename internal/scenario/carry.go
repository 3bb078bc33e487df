package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
	// Schema is set for a NeedProto and a NeedThrift.
	Schema *spec.Schema
	// Feed is the name of a NeedFeed.
	Feed string
	// Sources, if set, lists all the files that are read for this one, with its imports.
	Sources func() []string
	// Pack, if set, compiles it into a file that needs no import and no compiler, which is copied in its place.
	// PackedName is that file's name, without a folder.
	Pack       func(context.Context) ([]byte, error)
	PackedName string
}

// NeedKind says what a file is for.
type NeedKind int

// The kinds. The copy of a NeedProto must be a descriptor set, and that of a NeedThrift the compiler's dump.
const (
	NeedScenario NeedKind = iota
	NeedData
	NeedFeed
	NeedToken
	NeedCertificate
	NeedKey
	NeedProtoset
	NeedProto
	NeedThrift
)

// Carry returns the input that s was read from, made fit for another machine. It passes each file
// to put, which returns the absolute path that its copy will have there.
func (s *Scenario) Carry(put func(Need) string) (Input, error) {
	c := &Carried{Env: s.files.env, Copies: map[string]string{}, Dirs: map[string]string{}}
	in := s.input
	in.Targets, in.Carried = slices.Clone(in.Targets), c
	for i, argument := range in.Targets {
		if dir, isFile := s.files.dirs[argument]; isFile {
			in.Targets[i] = put(Need{Kind: NeedScenario, Name: argument})
			c.Dirs[in.Targets[i]] = dir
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
			return in, err
		}
		target.replaceFiles(i, func(place string, need Need) string {
			c.Copies[place] = put(need)
			return c.Copies[place]
		})
	}
	return in, nil
}

// dataPlace is the same whichever system joined the path.
func dataPlace(name string) string { return "data " + strings.ReplaceAll(name, `\`, "/") }
func feedPlace(name string) string { return "feed " + name }

// lookupEnv notes each variable that the scenario names.
func (f *fileCache) lookupEnv(name string) (value string, ok bool) {
	if f.carried != nil {
		value, ok = f.carried.Env[name]
	} else if value, ok = os.LookupEnv(name); ok {
		f.env[name] = value
	}
	return value, ok
}

// noteDocument notes a scenario file, and gives a copy the folder of its original, so that it names the same data files.
func (f *fileCache) noteDocument(name string, document *Value) {
	f.dirs[name] = document.Dir
	if f.carried != nil {
		document.moveTo(f.carried.Dirs[name])
	}
}

func (v *Value) moveTo(dir string) {
	v.Dir = dir
	for i := range v.List {
		v.List[i].moveTo(dir)
	}
	for i := range v.Map {
		v.Map[i].Value.moveTo(dir)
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
func (c *Carried) standIn(i int, t *Target, feeds map[string]Feed) {
	if c == nil {
		return
	}
	t.replaceFiles(i, func(place string, _ Need) string { return c.Copies[place] })
	for name, feed := range feeds {
		feeds[name] = Feed{c.Copies[feedPlace(name)], feed.Order}
	}
}

// replaceFiles puts what with returns in place of each file that target i leaves for the lab to read.
// A place is a file's turn in this walk, which is the same on any machine.
func (t *Target) replaceFiles(i int, with func(place string, need Need) string) {
	turn := 0
	replace := func(need Need) string {
		if need.Name == "" {
			return ""
		}
		turn++
		return with(fmt.Sprintf("file %d of target %d", turn, i), need)
	}
	for j := range t.Groups {
		g := &t.Groups[j]
		g.CACert, g.Cert = replace(Need{Kind: NeedCertificate, Name: g.CACert}), replace(Need{Kind: NeedCertificate, Name: g.Cert})
		g.Key = replace(Need{Kind: NeedKey, Name: g.Key})
		given := g.Schema
		g.Proto = nil
		g.ImportPaths = nil
		g.Protoset = nil
		if given.Proto != nil {
			g.Protoset = []string{replace(Need{Kind: NeedProto, Name: given.Proto[0], Schema: &given})}
		}
		for _, name := range given.Protoset {
			g.Protoset = append(g.Protoset, replace(Need{Kind: NeedProtoset, Name: name}))
		}
		g.Thrift.File = replace(Need{Kind: NeedThrift, Name: given.Thrift.File, Schema: &given})
		for k := range g.Calls {
			replaceTokens(g, &g.Calls[k], replace, k == 0)
		}
	}
}

var tokenName = regexp.MustCompile(`\bfile\s+("(?:[^"\\]|\\.)*"|` + "`[^`]*`)")

// replaceTokens replaces the names in a call's {{file}} actions. Reflection has the first call's dialect and folder.
func replaceTokens(g *spec.Group, call *spec.Call, replace func(Need) string, first bool) {
	if call.Templates == "off" {
		return
	}
	rename := func(use string) string {
		name, _ := strconv.Unquote(tokenName.FindStringSubmatch(use)[1])
		if name != "" && !filepath.IsAbs(name) {
			name = filepath.Join(call.Dir, name)
		}
		return "file " + strconv.Quote(replace(Need{Kind: NeedToken, Name: name}))
	}
	inText := func(text string) string {
		return action.ReplaceAllStringFunc(text, func(action string) string { return tokenName.ReplaceAllStringFunc(action, rename) })
	}
	inHeaders := func(headers []spec.Header) []spec.Header {
		headers = slices.Clone(headers) // other calls share them
		for i := range headers {
			headers[i].Value = inText(headers[i].Value)
		}
		return headers
	}
	call.Path, call.Header = inText(call.Path), inHeaders(call.Header)
	if first {
		g.ReflectHeader = inHeaders(g.ReflectHeader)
	}
	if !call.Binary && bytes.Contains(call.Data, []byte("file")) {
		call.Data = []byte(inText(string(call.Data)))
	}
}
