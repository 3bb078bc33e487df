package scenario

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/keys"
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
	for _, key := range Table(Protocols) {
		if tables[key.Topic] == "" {
			topics = append(topics, key.Topic)
			tables[key.Topic] = "\n### " + key.Topic + "\n\n| Key | Flag | Stands | Meaning (default) |\n|---|---|---|---|\n"
		}
		var flag, list string
		if key.Commands != keys.FileOnly {
			arg := strings.ReplaceAll(key.ArgName(), "|", `\|`) // even in code, it would end the cell
			flag = "`" + strings.TrimPrefix("-"+key.Short+", ", "-, ") + strings.TrimSpace("--"+key.FlagName()+" "+arg) + "`"
		}
		if key.Type.Repeats && !key.Is(keys.Merges) {
			list = " (list)"
		}
		help := strings.NewReplacer("<", `\<`, "|", `\|`).Replace(key.HelpIn(keys.Run) + otherDefaults(key))
		tables[key.Topic] += fmt.Sprintf("| `%s`%s | %s | %s | %s |\n", key.Name, list, cmp.Or(flag, "none"), key.Places(), help)
	}
	text := prose + mark
	for _, topic := range topics {
		text += tables[topic]
	}
	checkGenerated(t, manualFile, []byte(text))
}

// otherDefaults gives those of the commands other than run.
func otherDefaults(key *keys.Key) (text string) {
	for _, command := range slices.Sorted(maps.Keys(key.In)) {
		if own := cmp.Or(key.In[command].Default, key.In[command].Unset); own != "" {
			text += fmt.Sprintf("; for `%s`, %s", command, own)
		}
	}
	return text
}
