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

	"rpclab/internal/keys"
)

const schemaFile = "../../docs/scenario.schema.json"

type object = keys.Schema

var innerHelp = map[string]string{
	keys.Targets: "the servers to measure, by name",
	keys.Groups:  "loads that run at once, by name",
	keys.Calls:   "the requests that share a load, by name",
}

func layerOf(scope keys.Scope) object {
	properties := object{}
	for _, key := range Table(Protocols) {
		if key.StandsIn(scope) {
			properties[key.Name] = keys.Ref("key-" + key.Name)
		}
	}
	for name, inner := range keys.InnerScopes {
		if inner > scope {
			properties[name] = keys.Ref("key-" + name)
		}
	}
	return keys.ObjectOf(properties)
}

func schema() []byte {
	const unit = `([0-9.]+ ?(ns|us|µs|ms|s|m|h) ?)+`
	defs := object{
		"variable": object{"type": "string", "pattern": `\$\{`},
		"number":   keys.AnyOf(object{"type": "number", "minimum": 0}, object{"type": "string", "pattern": `^[0-9][0-9_., ]*(/s|%|x)?$`}, keys.Ref("variable")),
		"duration": keys.AnyOf(object{"type": "string", "pattern": "^" + unit + "$", "examples": []string{"500ms", "10s", "1m30s"}}, object{"const": 0}, keys.Ref("variable")),
	}
	for _, key := range Table(Protocols) {
		defs["key-"+key.Name] = keys.Described(key.HelpIn(keys.Run), key.Type.Schema)
	}
	for name, scope := range keys.InnerScopes {
		inner := keys.AnyOf(layerOf(scope), keys.OfType("null"))
		if scope == keys.TargetScope {
			inner = keys.AnyOf(layerOf(scope), keys.OfType("null", "string"))
		}
		defs["key-"+name] = keys.Described(innerHelp[name], keys.MapOf(inner))
	}
	top := layerOf(keys.TopScope)
	top["properties"].(object)["$schema"] = keys.Described("where an editor finds this schema", keys.AnyString)
	maps.Copy(top, object{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "An rpclab scenario", "$defs": defs})
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(top)
	return []byte(text.String())
}

func TestGeneratedSchema(t *testing.T) { checkGenerated(t, schemaFile, schema()) }

func validate(t *testing.T, schema *jsonschema.Schema, file string) error {
	t.Helper()
	v, err := keys.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(v.Plain())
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
