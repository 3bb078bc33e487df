package shard

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// Identity is what tells two builds of rpclab apart. It is the same on every system and architecture.
type Identity struct {
	// Version and Commit are empty where the build had no checkout, as in the Dockerfile.
	Version, Commit string
	// Digest is of what can be seen of the code without its source.
	Digest string
	// Modules has the version of each dependency. Another system links some that this one does not.
	Modules map[string]string
}

// Build describes the running program, so that a shard can refuse a coordinator that would read, measure or merge otherwise.
func Build() *Identity {
	digest := sha256.New()
	fmt.Fprintln(digest, revision, result.Format, sampleHistogram(), sampleSchedule())
	for _, message := range []any{scenario.Input{}, order{}, response{}} {
		writeType(digest, reflect.TypeOf(message), map[reflect.Type]bool{})
	}
	for _, key := range scenario.Table(driver.Declarations(driver.Registered())) {
		fmt.Fprintln(digest, key.Name, key.HelpIn(keys.Run)) // which gives its default
	}
	b := &Identity{Digest: hex.EncodeToString(digest.Sum(nil)[:6])}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.read(info)
	}
	return b
}

func (b *Identity) read(info *debug.BuildInfo) {
	if info.Main.Version != "(devel)" {
		b.Version = info.Main.Version
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	b.Commit = settings["vcs.revision"]
	if settings["vcs.modified"] == "true" {
		b.Commit += " with changes"
	}
	b.Modules = map[string]string{}
	for _, module := range info.Deps {
		b.Modules[module.Path] = cmp.Or(module.Replace, module).Version
	}
}

// writeType writes what JSON carries of a type. Unexported fields are left out, as those of the standard library vary by compiler.
func writeType(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	fmt.Fprintln(w, t.Kind(), t.Name())
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		writeType(w, t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				fmt.Fprintln(w, field.Name, field.Tag)
				writeType(w, field.Type, seen)
			}
		}
	}
}

// refuse returns why a shard of this build cannot work for a coordinator of that one, or nil.
func (b *Identity) refuse(other *Identity) error {
	differs := func(what, own, theirs string) error {
		return fmt.Errorf("it runs another build of rpclab, with %s %s, than the one with %s that drives it; build both from one source",
			what, own, theirs)
	}
	switch {
	case b.Commit != "" && other.Commit != "":
		if b.Commit != other.Commit {
			return differs("the commit", b.Commit, other.Commit)
		}
	case b.Version != "" && other.Version != "" && b.Version != other.Version:
		return differs("the version", b.Version, other.Version)
	}
	if b.Digest != other.Digest {
		return differs("the digest", b.Digest, other.Digest)
	}
	for _, module := range slices.Sorted(maps.Keys(b.Modules)) {
		if theirs, linked := other.Modules[module]; linked && theirs != b.Modules[module] {
			return differs(module, b.Modules[module], theirs)
		}
	}
	return nil
}

// sampleHistogram shows the buckets and their encoding.
func sampleHistogram() string {
	var h result.Histogram
	for d := time.Duration(1); d < time.Hour; d = 3*d + 1 {
		h.Record(d)
	}
	text, _ := json.Marshal(&h) // it has no value that JSON lacks
	return string(text)
}

// sampleSchedule shows how a load is divided. Its times are rounded, as floating point may differ by architecture in the last bit.
func sampleSchedule() (due []time.Duration) {
	arrivals := pace.Even(pace.Steady(10, time.Minute))
	arrivals.Divide(pace.Share{Index: 1, Count: 3}, 0)
	for range 5 {
		at, _ := arrivals.Due()
		due = append(due, at.Round(time.Millisecond))
		arrivals.Advance()
	}
	return due
}
