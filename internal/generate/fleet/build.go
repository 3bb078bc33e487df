package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
)

// Build is what tells two builds of rpclab apart. It is the same on every system and architecture.
type Build struct {
	// Version and Commit are empty where the build had no checkout, as in the Dockerfile.
	Version, Commit string
	// Digest is of what can be seen of the code without its source.
	Digest string
	// Modules has the version of each dependency. Another system links some that this one does not.
	Modules map[string]string
}

// ThisBuild describes the running program. Its digest covers the traits as text, and the structure of each reflect.Type among them.
func ThisBuild(traits ...any) Build {
	digest := sha256.New()
	seen := map[reflect.Type]bool{}
	for _, trait := range append(traits, revision, reflect.TypeFor[message](), reflect.TypeFor[hello]()) {
		if t, ok := trait.(reflect.Type); ok {
			writeType(digest, t, seen)
		} else {
			fmt.Fprintln(digest, trait)
		}
	}
	b := Build{Digest: hex.EncodeToString(digest.Sum(nil))}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.read(info)
	}
	return b
}

func (b *Build) read(info *debug.BuildInfo) {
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
func (b *Build) refuse(driver *Build) error {
	differs := func(what, own, theirs string) error {
		return fmt.Errorf("it runs another build of rpclab, with %s %s, than the one with %s that drives it; build both from one source",
			what, own, theirs)
	}
	switch {
	case b.Commit != "" && driver.Commit != "":
		if b.Commit != driver.Commit {
			return differs("the commit", b.Commit, driver.Commit)
		}
	case b.Version != "" && driver.Version != "" && b.Version != driver.Version:
		return differs("the version", b.Version, driver.Version)
	}
	if b.Digest != driver.Digest {
		return differs("the digest", fmt.Sprintf("%.12s", b.Digest), fmt.Sprintf("%.12s", driver.Digest))
	}
	for _, module := range slices.Sorted(maps.Keys(b.Modules)) {
		if theirs, linked := driver.Modules[module]; linked && theirs != b.Modules[module] {
			return differs(module, b.Modules[module], theirs)
		}
	}
	return nil
}
