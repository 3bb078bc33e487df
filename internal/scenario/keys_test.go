package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/catalog"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

func TestEveryKeyDeclaresWhatIsNeeded(t *testing.T) {
	table := Table(Protocols)
	if err := checkTable(table); err != nil {
		t.Error(err)
	}
	o := newScenario(Input{Protocols: Protocols}).options(madeUpPorts())
	for _, key := range table {
		b, own := key.Type.Binding.(binding)
		strict := slices.ContainsFunc(key.Needs, func(n keys.Need) bool { return n.Strict })
		switch {
		case !own && (key.Scope < keys.GroupScope || key.Effect == keys.Incidental):
			t.Errorf("%s is a protocol's, so it must be of a group or a call, and count in a comparison", key.Name)
		case own && b.field == nil && (strict || key.Is(keys.Agreed|keys.Recorded) || isTop(key) && key.Effect <= keys.Routes):
			t.Errorf("the value of %s is read back, so its Type must name a field", key.Name)
		case own && b.change == nil && key.File != nil:
			t.Errorf("%s names a file, so its Type must name a field of the target", key.Name)
		}
		defaults := []string{key.Default}
		for _, use := range key.In {
			defaults = append(defaults, use.Default)
		}
		for _, text := range defaults {
			if scratch := o; text != "" && scratch.set(key, keys.Of(text)) != nil {
				t.Errorf("%s refuses its own default %q", key.Name, text)
			}
		}
	}
}

// A slip in such a name would only make an error lose its place.
func TestCodeAsksOnlyForKeysThatExist(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	asked := 0
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for _, match := range regexp.MustCompile(`given\["([^"]*)"\]`).FindAllSubmatch(source, -1) {
			asked++
			if Table(nil).Find(string(match[1])) == nil {
				t.Errorf("%s asks for %s", file, match[0])
			}
		}
	}
	equal(t, "whether any is asked for", asked > 0, true)
}

func TestDefaultsComeFromTheKeys(t *testing.T) {
	for _, c := range []struct {
		input Input
		want  string
	}{
		{Input{}, "1 0s 10s"},
		{Input{Mode: Compare}, "6 1s 10s"},
		{Input{Mode: Capacity}, "1 1s 10s"},
		{Input{Mode: Compare, Command: keys.Advise}, "6 250ms 750ms"},
		{Input{Mode: Compare, Defaults: []keys.Entry{keys.Set("rounds", 2)}}, "2 1s 10s"},
	} {
		c.input.Protocols, c.input.Targets = Protocols, []string{nowhere}
		s, err := New(c.input)
		if err != nil {
			t.Fatal(err)
		}
		length, _ := s.Targets[0].Length()
		equal(t, "rounds, warm-up and length", fmt.Sprint(s.Rounds, s.Targets[0].Warmup, length), c.want)
	}
}

// A protocol that scenario has never heard of.
var (
	flavor = keys.Declare(keys.Word, keys.Key{Name: "flavor", Scope: keys.CallScope, Default: "plain", Help: "h"})
	phrase = keys.Declare(keys.Text, keys.Key{Name: "phrase", Scope: keys.CallScope, Store: keys.Masked, Help: "h"})
	recipe = keys.Declare(keys.Path, keys.Key{Name: "recipe", Scope: keys.GroupScope, Help: "h", File: &keys.File{
		Extension: ".packed",
		Pack:      func(_ context.Context, names []string, _ keys.Values) ([]byte, error) { return os.ReadFile(names[0]) },
		Sources:   func(names []string, _ keys.Values) []string { return append(names, "imported") },
	}})
	tea = spec.Protocols{{Title: "Tea", Schemes: []spec.Scheme{{Name: "tea", Port: "1"}}, Keys: []*keys.Key{&flavor.Key, &phrase.Key, &recipe.Key}}}
)

func TestAProtocolsKeyNeedsOnlyItsDeclaration(t *testing.T) {
	inFolder(t, "a", "one", "b", "one", "c", "two")
	protocols := slices.Concat(Protocols, tea)
	read := func(flags ...keys.Entry) *Scenario {
		s, err := New(Input{Protocols: protocols, Targets: []string{"tea://127.0.0.1"}, Flags: flags})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	equal(t, "the default", flavor.In(firstCall(read()).Keys), "plain")
	s := read(keys.Set("flavor", "mint"), keys.Set("phrase", "hunter2"), keys.Set("recipe", "a"))
	equal(t, "the value", flavor.In(firstCall(s).Keys), "mint")
	equal(t, "what is stored", []any{s.Stored()["flavor"], s.Stored()["phrase"]}, []any{"mint", secret.Mask})
	equal(t, "the inputs", s.Inputs(), []string{"a", "imported"})

	carried, err := s.Carry(func(need Need) string {
		packed, _ := need.Pack(t.Context())
		return "/" + string(packed) + "/" + need.PackedName
	})
	if err == nil {
		s, err = New(carried)
	}
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the carried file", recipe.In(s.Targets[0].Groups[0].Keys), "/one/a.packed")

	fingerprint := func(name, value string) string {
		digest, _ := read(keys.Set(name, value)).Fingerprint("", fileContent)
		return digest
	}
	first := fingerprint("recipe", "a")
	equal(t, "whether another name, content and value match", []bool{
		fingerprint("recipe", "b") == first, fingerprint("recipe", "c") == first, fingerprint("flavor", "a") == fingerprint("flavor", "b"),
	}, []bool{true, false, false})

	for target, want := range map[string]string{
		nowhere:           "--flavor: it has no effect here: it needs Tea",
		"tea://127.0.0.1": "gzip does not apply to Tea",
	} {
		_, err = New(Input{Protocols: protocols, Targets: []string{target}, Flags: []keys.Entry{keys.Set("flavor", "a"), keys.Set("gzip", true)}})
		equal(t, "the refusal", fmt.Sprint(err), want)
	}
}

func TestAScenarioFromGoValuesTravelsAndIsStored(t *testing.T) {
	type object = map[string]any
	s, err := New(Input{Protocols: Protocols, Flags: []keys.Entry{keys.Set("duration", 1500*time.Millisecond)}, Documents: []Document{{
		Name: "mine",
		Keys: keys.Of(object{"header": map[string]string{"x-key": "${env.NOT_READ}"}, "targets": object{
			"a": object{"url": nowhere, "rate": 2.5e6, "data": object{"n": 1, "on": true}},
			"b": object{"stack": "http-json", "concurrency": 3},
		}}),
	}}})
	if err != nil {
		t.Fatal(err)
	}
	var arrived Input
	sent, _ := json.Marshal(s.Input())
	if err := json.Unmarshal(sent, &arrived); err != nil {
		t.Fatal(err)
	}
	arrived.Protocols = Protocols
	s, err = New(arrived)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the load", s.Targets[0].Groups[0].Shape, pace.Steady(2.5e6, 1500*time.Millisecond))
	equal(t, "the call", []string{string(firstCall(s).Data), firstCall(s).Header[0].Value}, []string{`{"n":1,"on":true}`, "${env.NOT_READ}"})
	stored, _ := json.Marshal(s.Stored()["targets"])
	want := `{"a":{"data":"` + secret.Mask + `","rate":2500000,"url":"` + nowhere + `"},"b":{"concurrency":3,"stack":"http-json"}}`
	equal(t, "the stored targets", string(stored), want)
}

func TestAStudyCanBeChangedAsValues(t *testing.T) {
	study, err := Study("protocols")
	if err != nil {
		t.Fatal(err)
	}
	study.Put("targets", map[string]string{"only": "http-json"})
	study.Put("rounds", 3)
	s, err := New(Input{Protocols: Protocols, Documents: []Document{{"protocols", study}}})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the targets and rounds", fmt.Sprint(s.Names(), s.Rounds), "[only] 3")
}

func TestAnErrorHasItsKeyAsData(t *testing.T) {
	_, err := read(nowhere, "--skip-verify=true")
	fault, ok := errors.AsType[*keys.Error](err)
	if !ok || fault.Key != "skip-verify" {
		t.Fatalf("got %#v", err)
	}
	fault.Flag = "skipTLS"
	equal(t, "the error", err.Error(), "--skipTLS: it has no effect here: it needs a URL with TLS, such as https://")
}

func TestStandardOutputIsNoFile(t *testing.T) {
	s := fromYAML(t, at+"output: ['-', r.json]")
	equal(t, "the outputs", []string{s.Output[0], filepath.Base(s.Output[1])}, []string{StandardOutput, "r.json"})
	refused(t, []string{"s.yaml", "--resume=true"}, "--resume:", "-o -")
}

func TestFilesMustAgreeOnWhatTheyShare(t *testing.T) {
	inFolder(t, "a.yaml", at+"rounds: 7\nfeeds: {f: a.csv}\ngate: p99.5<+5%", "other.yaml", at+"feeds: {g: b.csv}\nrounds: '7'\ngate: [p99.5<+5%]",
		"feed.yaml", at+"feeds: {f: b.csv}", "gate.yaml", at+"gate: p99.5<+6%")
	mustRead(t, "a.yaml", "other.yaml")
	mustRead(t, "a.yaml", "gate.yaml", "--gate=p99.5<+1%")
	refused(t, []string{"a.yaml", "other.yaml", "feed.yaml"}, "feed.yaml:2: feeds:", "differs from a.yaml:3")
	refused(t, []string{"a.yaml", "gate.yaml"}, "gate.yaml:2: gate:", "differs from a.yaml:4")
}

func TestStacksSetOnlyKeysThatExist(t *testing.T) {
	for _, stack := range catalog.All() {
		request, err := stack.Request("127.0.0.1:1", stack.Calls()[0], 1000, 1)
		if err != nil {
			t.Fatal(err)
		}
		for name := range request.Keys {
			if Table(Protocols).Find(name) == nil {
				t.Errorf("%s sets %s", stack.Name, name)
			}
		}
	}
}

// checkTable returns an error for each key that leaves a needed property undeclared, or names a key that the table lacks.
func checkTable(t keys.Table) error {
	var faults []error
	for _, key := range t {
		if lack := lack(t, key); lack != "" {
			faults = append(faults, fmt.Errorf("the key %q needs %s", key.Name, lack))
		}
	}
	return errors.Join(faults...)
}

func lack(t keys.Table, k *keys.Key) string {
	switch {
	case k.Name == "" || k.Name != keys.Canonical(k.Name) || t.Find(k.Name) != k:
		return "a Name of its own, in lower case"
	case k.Type.Schema == nil:
		return "a Type"
	case k.Help == "" || k.Topic == "":
		return "its Help and a Topic"
	case k.Scope == 0:
		return "a Scope"
	case k.Commands == 0:
		return "its Commands, or FileOnly"
	case k.Commands != keys.FileOnly && !k.Type.Switch && k.ArgName() == "":
		return "an Arg"
	case k.Effect == 0:
		return "an Effect"
	case k.Type.FreeText && !k.Masks() && !k.Is(keys.Public):
		return "a Store or the trait Public, as its text may hold a credential"
	case k.Type.NamesFile && k.File == nil:
		return "a File, so that the file reaches other machines"
	case k.Undoes != "" && t.Find(k.Undoes) == nil:
		return "a key in Undoes, and not " + k.Undoes
	}
	for _, need := range k.Needs {
		for _, name := range need.By {
			if !slices.ContainsFunc(t, func(other *keys.Key) bool { return other.Name == name || other.Family == name }) {
				return "a key or a family in its need's By, and not " + name
			}
		}
	}
	return ""
}

func TestCheckFindsEachUndeclaredProperty(t *testing.T) {
	for want, spoil := range map[string]func(*keys.Key){
		"":         func(*keys.Key) {},
		"a Name":   func(k *keys.Key) { k.Name = "Big" },
		"a Type":   func(k *keys.Key) { k.Type = keys.Type{} },
		"Help":     func(k *keys.Key) { k.Help = "" },
		"a Scope":  func(k *keys.Key) { k.Scope = 0 },
		"Commands": func(k *keys.Key) { k.Commands = 0 },
		"an Arg":   func(k *keys.Key) { k.Type.Arg = "" },
		"Effect":   func(k *keys.Key) { k.Effect = 0 },
		"a Store":  func(k *keys.Key) { k.Type = keys.ListOf(keys.Text).Type(nil) },
		"a File":   func(k *keys.Key) { k.Type = keys.CommaList(keys.Path).Type(nil) },
		"Undoes":   func(k *keys.Key) { k.Undoes = "none" },
		"By":       func(k *keys.Key) { k.Needs = []keys.Need{{By: []string{"none"}}} },
	} {
		key := &keys.Declare(keys.Word, keys.Key{Name: "k", Scope: keys.CallScope, Help: "h"}).Key
		spoil(key)
		if err := checkTable(keys.Table{key}); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
