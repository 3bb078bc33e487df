package digest

import (
	"os/exec"
	"strings"
	"testing"

	"rpclab/result"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		`naïve "混雑" C:\dir �`:  `naïve "混雑" C:\dir �`,
		"a\r\nb\tc":            `a\r\nb\tc`,
		"\x1b[2J\u009b\x7f":    `\x1b[2J\u009b\x7f`,
		"\u202eab\u2066\u2028": `\u202eab\u2066\u2028`,
		"\xff\x9b":             `\xff\x9b`,
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTheCommandReachesAShellUnchanged(t *testing.T) {
	r := &result.Result{Scenario: map[string]any{"seed": 7.0}}
	for given, want := range map[string]string{
		"rpclab run a --threshold p99<2ms": "rpclab run a --threshold 'p99<2ms' --seed 7", "rpclab run --seed=3 a": "rpclab run --seed=3 a",
		"rpclab run -- a": "rpclab run --seed 7 -- a", "rpclab diff a b": "rpclab diff a b",
	} {
		r.Command = strings.Fields(given)
		if command(r) != want {
			t.Errorf("%s: got %s", given, command(r))
		}
	}
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	awkward := []string{"", "it's", "$HOME `id` *", "~", "a\nb\\n'\x1b[0m", `{"é": 1}`, "#", "a=b"}
	r.Command = append([]string{"printf", "%s|"}, awkward...)
	if got, err := exec.Command("bash", "-c", command(r)).Output(); err != nil || string(got) != strings.Join(awkward, "|")+"|" {
		t.Errorf("%s printed %q, %v", command(r), got, err)
	}
}
