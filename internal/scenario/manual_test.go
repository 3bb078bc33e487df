package scenario

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

//go:generate go test -run TestGenerated . -update

var update = flag.Bool("update", false, "write the schema and the manual's tables of keys")

const manualFile = "../../docs/scenarios.md"

func checkGenerated(t *testing.T, name string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(name, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := os.ReadFile(name); strings.ReplaceAll(string(got), "\r\n", "\n") != string(want) {
		t.Errorf("%s is stale: run go generate ./internal/scenario", name)
	}
}

func TestManualShowsTheExampleAsItIs(t *testing.T) {
	manual, _ := os.ReadFile(manualFile)
	example, _ := os.ReadFile("../../examples/orders/orders.yaml")
	if _, keys, ok := strings.Cut(string(example), "\n"); !ok || !strings.Contains(string(manual), keys) {
		t.Error("the manual's first scenario differs from orders.yaml")
	}
}

func TestGeneratedTablesOfKeys(t *testing.T) {
	const mark = "<!-- The rest is written by go generate ./internal/scenario. -->\n"
	manual, err := os.ReadFile(manualFile)
	prose, _, marked := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), mark)
	if err != nil || !marked {
		t.Fatalf("the manual lacks the line %q (%v)", mark, err)
	}
	var topics []string
	tables := map[string]string{}
	for i := range Keys {
		key := &Keys[i]
		if tables[key.Topic] == "" {
			topics = append(topics, key.Topic)
			tables[key.Topic] = "\n### " + key.Topic + "\n\n| Key | Flag | Stands | Meaning (default) |\n|---|---|---|---|\n"
		}
		var flag, list string
		if !key.FileOnly {
			arg := strings.ReplaceAll(key.Arg, "|", `\|`) // even in code, it would end the cell
			flag = "`" + strings.TrimPrefix("-"+key.Short+", ", "-, ") + strings.TrimSpace("--"+FlagName(key.Name)+" "+arg) + "`"
		}
		if key.Repeats && !key.merges {
			list = " (list)"
		}
		help := strings.NewReplacer("<", `\<`, "|", `\|`).Replace(key.Help)
		tables[key.Topic] += fmt.Sprintf("| `%s`%s | %s | %s | %s |\n", key.Name, list, cmp.Or(flag, "none"), key.places(), help)
	}
	text := prose + mark
	for _, topic := range topics {
		text += tables[topic]
	}
	checkGenerated(t, manualFile, []byte(text))
}
