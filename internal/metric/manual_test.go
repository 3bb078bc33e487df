package metric

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the manual's lists of metrics")

const (
	manual = "../../docs/metrics.md"
	marker = "<!-- The rest is written by go generate ./internal/metric. -->\n"
)

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func lists() string {
	owners := map[Scope]string{PerCall: "a call", PerProcess: "a service"}
	var checks, exports strings.Builder
	listed := map[string]bool{}
	for m := range All() {
		name := endsInPercentile.ReplaceAllString(m.Name, "${1}pN")
		if !m.Has(ReportOnly) && !listed[name] {
			var search string
			if m.Bottleneck != "" {
				search = "yes"
			}
			fmt.Fprintf(&checks, "| `%s` | %s | %s | %s | %s |\n", name, m.Help, m.Better, owners[m.Scope], search)
		}
		listed[name] = true
		if m.CSV+m.Prometheus.Name+m.Benchstat == "" {
			continue
		}
		name = code(m.Name)
		if m.Has(ReportOnly) {
			name = m.Label
		}
		fmt.Fprintf(&exports, "| %s | %s | %s | %s |\n", name, code(m.CSV), code(m.Prometheus.Name), code(m.Benchstat))
	}
	return "\n## The metrics\n\n| Metric | Meaning | Better | NAME is | In a search |\n|---|---|---|---|---|\n" + checks.String() +
		"\n## Their names in exports\n\n" +
		"A row without a metric's name is only reported. Prometheus names begin with `rpclab_`, and a percentile is a label there.\n\n" +
		"| Metric | [CSV](exports.md#csv) | [Prometheus](prometheus.md) | [benchstat](exports.md#gos-benchmark-format) |\n|---|---|---|---|\n" +
		exports.String()
}

func TestTheManualListsEveryMetric(t *testing.T) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(page), marker)
	want := head + marker + lists()
	if *update {
		if err := os.WriteFile(manual, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/metrics.md is out of date; run go generate ./internal/metric")
	}
}
