package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaFile = "../../docs/scenario.schema.json"

type object = map[string]any

func ref(name string) object    { return object{"$ref": "#/$defs/" + name} }
func anyOf(forms ...any) object { return object{"anyOf": forms} }
func typed(types ...any) object { return object{"type": types} }
func mapOf(value any) object    { return object{"type": "object", "additionalProperties": value} }
func oneOrList(item any) object {
	return anyOf(item, object{"type": []any{"array", "null"}, "items": item})
}
func enum(values []string) object { return anyOf(object{"enum": values}, ref("variable")) }

func record(properties object, required ...string) object {
	form := object{"type": "object", "properties": properties, "additionalProperties": false}
	if required != nil {
		form["required"] = required
	}
	return form
}

func described(help string, form object) object {
	form = maps.Clone(form)
	form["description"] = help
	return form
}

var (
	aText   = typed("string")
	aScalar = typed("string", "number", "boolean")
)

// records are the maps with keys of their own.
func records() map[string]object {
	return map[string]object{
		"stage": record(object{
			"name": described("its name in reports", aScalar), "duration": described("how long it lasts", ref("duration")),
			"rate":        described("calls a second, or a ramp such as 100..500", typed("number", "string")),
			"concurrency": described("calls in flight, or a ramp such as 10..50", typed("integer", "string")),
			"repeat":      described("how many times to go through it", ref("number")), "stages": described("the stages to repeat", ref("stages")),
		}),
		"feed": record(object{"file": described("a CSV, TSV or JSON Lines file", aText), "order": described("how rows are taken (sequential)", enum(feedOrders))}, "file"),
		"sign": record(object{
			"address": described("HOST:PORT or unix:PATH, which accepts a connection", aText), "url": described("it answers a GET with a status below 400", aText),
			"log": described("text that has appeared in the output", aScalar), "command": described("it exits with status 0", ref("command")),
		}),
		"service": record(object{
			"start": described("the command that runs it, in the foreground", ref("command")), "build": described(keyOf("build").Help, ref("command")),
			"env":   described("environment variables, added to the target's", ref("pairs")),
			"ready": described("how to tell that it is ready (the port of its name accepts a connection)", ref("ready")), "ready-timeout": described(keyOf("ready-timeout").Help, ref("duration")),
			"stack": described("a reference server to start, on the port of the service's name", aText), "set": described("that stack's settings", ref("pairs")),
			"pprof": described("its /debug/pprof", aScalar), "metrics": described("its Prometheus or expvar page", aScalar), "series": described(keyOf("series").Help, oneOrList(aText)),
			"config": described("a configuration, which is written to the file ${config} with its variables filled in", aText), "config-file": described("the same from a file", aText),
			"pin": described(keyOf("pin").Help, enum(pinModes)), "cpus": described(keyOf("cpus").Help, oneOrList(aScalar)), "numa-node": described(keyOf("numa-node").Help, ref("number")),
		}),
		"event": record(object{
			"at": described("the time from the start of the measured load", ref("duration")), "run": described("a command", ref("command")),
			"kill": described("a service's name, server, or a copy such as server-1", aText), "signal": described("what kill sends (KILL)", enum(signals)),
		}, "at"),
	}
}

// formOf knows the keys with a form of their own by name, and the rest by what their flags take.
func formOf(key *Key) object {
	for names, form := range map[string]object{
		"stages": ref("stages"), "ready": ref("ready"), "data": {}, "version": {"const": 1},
		"pin": enum(pinModes), "arrival": enum(arrivals), "framing": enum(framings), "templates": anyOf(enum(dialects), object{"const": false}),
		"http":   anyOf(object{"enum": []any{1.1, 2, 3, "1.1", "2", "3"}}, ref("variable")),
		"warmup": anyOf(ref("duration"), object{"const": "steady"}), "weight": ref("number"), "ready-timeout": ref("duration"), "build start before-trial": ref("command"),
		"header reflect-header env set save expect-field require price resources node-selector": ref("pairs"),
		"inconclusive": enum(inconclusives), "cpus": oneOrList(aScalar), "vary": oneOrList(anyOf(aText, mapOf(oneOrList(aScalar)))),
		"feeds":    oneOrList(anyOf(aText, mapOf(anyOf(aText, ref("feed"))))),
		"services": mapOf(ref("service")), "events": oneOrList(ref("event")),
	} {
		if slices.Contains(strings.Fields(names), key.Name) {
			return form
		}
	}
	form := aScalar
	switch {
	case key.Arg == "N":
		form = ref("number")
	case key.Arg == "D":
		form = ref("duration")
	case key.Arg == "" && !key.FileOnly:
		form = anyOf(typed("boolean"), ref("variable"))
	}
	if key.Repeats {
		return oneOrList(form)
	}
	return form
}

var innerHelp = map[string]string{
	keyTargets: "the servers to measure, by name", keyGroups: "loads that run at once, by name", keyCalls: "the requests that share a load, by name",
}

func layerOf(scope Scope) object {
	properties := object{}
	for i := range Keys {
		if Keys[i].standsIn(scope) {
			properties[Keys[i].Name] = ref("key-" + Keys[i].Name)
		}
	}
	for name, inner := range innerScopes {
		if inner > scope {
			properties[name] = ref("key-" + name)
		}
	}
	return record(properties)
}

func schema() []byte {
	const unit = `([0-9.]+ ?(ns|us|µs|ms|s|m|h) ?)+`
	defs := object{
		"variable": object{"type": "string", "pattern": `\$\{`},
		"number":   anyOf(object{"type": "number", "minimum": 0}, object{"type": "string", "pattern": `^[0-9][0-9_., ]*(/s|%|x)?$`}, ref("variable")),
		"duration": anyOf(object{"type": "string", "pattern": "^" + unit + "$", "examples": []string{"500ms", "10s", "1m30s"}}, object{"const": 0}, ref("variable")),
		"command":  anyOf(aText, object{"type": "array", "items": aScalar, "minItems": 1}),
		"pairs":    oneOrList(anyOf(aText, mapOf(aScalar))),
		"stages":   oneOrList(anyOf(aText, ref("stage"))),
		"ready":    anyOf(typed("integer"), ref("command"), ref("sign")),
	}
	for name, form := range records() {
		defs[name] = form
	}
	for i := range Keys {
		defs["key-"+Keys[i].Name] = described(Keys[i].Help, formOf(&Keys[i]))
	}
	for name, scope := range innerScopes {
		inner := anyOf(layerOf(scope), typed("null"))
		if scope == TargetScope {
			inner = anyOf(layerOf(scope), typed("null", "string"))
		}
		defs["key-"+name] = described(innerHelp[name], mapOf(inner))
	}
	top := layerOf(TopScope)
	top["properties"].(object)["$schema"] = described("where an editor finds this schema", aText)
	maps.Copy(top, object{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "An rpclab scenario", "$defs": defs})
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(top)
	return []byte(text.String())
}

func TestGeneratedSchema(t *testing.T) { checkGenerated(t, schemaFile, schema()) }

// A record that is given a list answers with its keys.
func TestSchemaHasTheReadersNestedKeys(t *testing.T) {
	list := Value{Kind: List}
	_, stage := readStageMap(nil, list)
	_, service := readService(nil, Entry{Value: list})
	_, anEvent := event(nil, list)
	for name, err := range map[string]error{"stage": stage, "service": service, "event": anEvent} {
		keys := slices.Sorted(maps.Keys(records()[name]["properties"].(object)))
		equal(t, name, err.Error(), "it takes a map with the keys "+strings.Join(keys, ", "))
	}
}

func validate(t *testing.T, schema *jsonschema.Schema, file string) error {
	t.Helper()
	v, err := ReadYAML(file)
	if err != nil {
		t.Fatal(err)
	}
	var instance func(Value) any
	instance = func(v Value) any {
		list, entries := []any{}, object{}
		for _, item := range v.List {
			list = append(list, instance(item))
		}
		for _, entry := range v.Map {
			entries[entry.Key] = instance(entry.Value)
		}
		if v.Literal != "" {
			literal, _ := jsonschema.UnmarshalJSON(strings.NewReader(v.Literal))
			return literal
		}
		return map[Kind]any{Scalar: v.Text, List: list, Map: entries}[v.Kind]
	}
	return schema.Validate(instance(v))
}

func TestSchemaJudgesScenarios(t *testing.T) {
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	examples, _ := filepath.Glob("../../examples/*/*.yaml")
	examples = slices.DeleteFunc(examples, func(name string) bool { return strings.HasSuffix(name, "buf.gen.yaml") })
	manual, _ := os.ReadFile(manualFile)
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(examples) < 2 || len(blocks) < 2 {
		t.Fatalf("found %d examples, and %d scenarios in the manual", len(examples), len(blocks))
	}
	for _, file := range append(examples, "testdata/prebuilt.yaml") {
		if err := validate(t, compiled, file); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}

	t.Setenv("TOKEN", "x")
	for i, block := range blocks {
		name := fmt.Sprintf("block%d.yaml", i+1)
		inFolder(t, name, string(block[1]), "order.json", "{}")
		mustRead(t, name)
		if validate(t, compiled, name) != nil {
			t.Errorf("%s of the manual: %v", name, validate(t, compiled, name))
		}
	}
	for text, valid := range map[string]bool{
		`{"$schema": "x", "rate": "${env.RATE}", "http": 2}`: true,
		"duraton: 1s": false, "duration: 10": false, "arrival: random": false, "weight: 1": false,
		"targets: {a: {calls: {b: {wieght: 1}}}}": false, "groups: {a: {rounds: 1}}": false,
		"services: {a: {start: a, raedy: 1}}": false, "stages: [{duration: 1s, rat: 1}]": false,
		"events: [{at: 1s, kil: a}]": false, "feeds: {a: {file: a, order: shuffled}}": false,
	} {
		inFolder(t, "s.yaml", text)
		equal(t, "whether "+text+" is valid", validate(t, compiled, "s.yaml") == nil, valid)
	}
}
