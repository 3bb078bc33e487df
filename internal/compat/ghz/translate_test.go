package ghz

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"rpclab/internal/protocol/all"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/internal/testserver/seeded"
)

// loaded is a command line, taken as far as a scenario.
type loaded struct {
	*Config
	spec.Group
	notes []string
}

func load(args ...string) (*loaded, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	l := &loaded{Config: NewConfig(flags)}
	l.Note = func(text string) { l.notes = append(l.notes, text) }
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	in, err := l.Config.Load(flags.Arg(0))
	if err != nil {
		return nil, err
	}
	in.Protocols = all.Protocols()
	s, err := scenario.New(in)
	if err != nil {
		return nil, l.Blame(err)
	}
	l.Group = s.Targets[0].Groups[0]
	return l, nil
}

// line completes a command line. Nothing connects to its host.
func line(flags string) []string {
	return append(strings.Fields("--call a.B.C "+flags), "localhost:1")
}

func mustLoad(t *testing.T, args ...string) *loaded {
	t.Helper()
	l, err := load(args...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoads(t *testing.T) {
	const steps = "--load-schedule step --load-step-duration 2s "
	for flags, want := range map[string]string{
		"":                   "200 calls of [{876000h0m0s 50 50}]",
		"-c=3 -z 2s -n 5":    "0 calls of [{2s 3 3}]",
		"-x 2s -n 5":         "0 calls of [{2s 50 50}]",
		"-x 3s -z 2s":        "0 calls of [{3s 50 50}]",
		"-x 2s -z 3s":        "0 calls of [{2s 50 50}]",
		"--async -n 70":      "70 calls of [{876000h0m0s 70 70}]",
		"--async --no-async": "200 calls of [{876000h0m0s 50 50}]",
		"-r 10 -c 4 -z 1s":   "0 calls of [{1s 10 10}] a second, 4 in flight",
		"-r 10 --async -z1s": "0 calls of [{1s 10 10}] a second, 1000000 in flight",

		steps + "--load-start 10 --load-step 10 --load-end 25 -z 9s":                        "0 calls of [{2s 10 10} {2s 20 20} {5s 25 25}] a second, 50 in flight",
		steps + "--load-start 10 --load-step 10 -z 5s":                                      "0 calls of [{2s 10 10} {2s 20 20} {1s 30 30}] a second, 50 in flight",
		steps + "--load-start 10 --load-step 10 --load-max-duration 4s -z 9s":               "0 calls of [{2s 10 10} {2s 20 20} {5s 30 30}] a second, 50 in flight",
		steps + "--load-start 10 --load-step 10 --load-max-duration 3s --load-end 90 -z 9s": "0 calls of [{2s 10 10} {1s 20 20} {6s 90 90}] a second, 50 in flight",
		steps + "--load-start 20 --load-step -10 -z 9s":                                     "0 calls of [{2s 20 20} {2s 10 10}] a second, 50 in flight",
		"--load-schedule line --load-start 1 --load-step 1 --load-end 2001 -z 1h":           "0 calls of [{33m20s 1 2001} {26m40s 2001 2001}] a second, 50 in flight",
		"--concurrency-schedule line --concurrency-start 1 --concurrency-end 3 -x 1m":       "0 calls of [{1s 1 1} {1s 2 2} {58s 3 3}]",
	} {
		l := mustLoad(t, line(flags)...)
		got := fmt.Sprint(l.Requests, " calls of ", l.Shape)
		if l.Open {
			got += fmt.Sprintf(" a second, %d in flight", l.MaxInFlight)
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", flags, got, want)
		}
	}
}

func TestRisingRateReachesTheTotal(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		total := rapid.IntRange(1, 1e7).Draw(t, "total")
		l, err := load(line(fmt.Sprintf("--load-schedule step --load-start %d --load-step %d --load-step-duration %dms -n %d",
			rapid.IntRange(0, 1000).Draw(t, "start"), rapid.IntRange(1, 1000).Draw(t, "step"), rapid.IntRange(10, 5000).Draw(t, "ms"), total))...)
		if err != nil {
			t.Fatal(err)
		}
		due := 0.0
		for _, stage := range l.Shape[:len(l.Shape)-1] {
			due += (stage.From + stage.To) / 2 * stage.Length.Seconds()
		}
		if due < float64(total)*(1-1e-9) {
			t.Fatalf("the rate stops rising after %v calls", due)
		}
	})
}

func TestHosts(t *testing.T) {
	for host, want := range map[string]string{
		":50051": "localhost:50051", "shop.test": "shop.test:443", "[::1]:5": "[::1]:5",
		"dns:///shop.test:5": "shop.test:5", "unix:///run/s": "unix:/run/s",
	} {
		if got := mustLoad(t, "--call", "a.B/C", host).Addresses; len(got) != 1 || got[0] != want {
			t.Errorf("%s: got %q, want %s", host, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for flags, want := range map[string]string{
		"-O html":                          "--format html is not supported: use json",
		"-O xml":                           "not one of summary",
		"--debug log":                      "--debug is not supported: rpclab call",
		"--lb-strategy grpclb":             "use round_robin",
		"--max-recv-message-size 1KB":      "--max-recv-message-size below 4 MB",
		"--max-send-message-size big":      "not a size",
		"--async -z 1s":                    "give --rps",
		"-n 0":                             "--total is 0",
		"-n -1":                            "whole number",
		"-t 5":                             "with a unit",
		"-c 2 --connections 3":             "more than --concurrency",
		"--skipFirst 200":                  "leaves none",
		"--duration-stop soon":             "not one of close",
		"--load-schedule sine":             "not one of const",
		"--load-schedule line":             "needs --load-step",
		"--concurrency-schedule step":      "needs --concurrency-step-duration",
		"--concurrency-schedule line":      "rises without end",
		"--concurrency-schedule line -r 5": "with a rate",
		"--load-schedule line --load-start 9 --load-step 1 --load-end 5": "from 9 away from --load-end 5",
		`-m {"token":"hunter2"`:        "--metadata: line 1 is not valid JSON",
		`-m {"token":["hunter2"]}`:     `"token" is not a string`,
		`--tags ["hunter2"]`:           "one JSON object",
		"xds:///shop":                  "is not supported",
		"https://me:hunter2@shop.test": "is not supported",
	} {
		_, err := load(line(flags)...)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}

func TestFlagsWithoutEffectAreNoted(t *testing.T) {
	for flags, want := range map[string]string{
		"-z 1s --duration-stop wait --disable-template-functions": "",
		"--duration-stop ignore":                                  "--duration-stop has no effect without --duration",
		"-x 1s -n 5":                                              "--total has no effect with --max-duration: as in ghz 0.121, the load lasts that long",
		`-m {"User-Agent":"x"}`:                                   "--metadata: user-agent has no effect, as in ghz: gRPC reserves that name",
		"-z 1s -n 5":                                              "--total has no effect with --duration",
		"--load-start 5":                                          "--load-start has no effect without --load-schedule",
		"--skipTLS --cacert ca.pem":                               "--cacert has no effect with --skipTLS",
		"--key a.pem":                                             "--key has no effect without --cert",
		"--insecure --cacert ca.pem":                              "--cacert has no effect with --insecure",
		"--proto a.proto --protoset a.bin":                        "--protoset has no effect with --proto",
		"--max-recv-message-size 8MB":                             "--max-recv-message-size has no effect here, where no message is too large",
	} {
		if got := strings.Join(mustLoad(t, line(flags)...).notes, "\n"); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestConfigurationFiles(t *testing.T) {
	for name, content := range map[string]string{
		"a.json": `{"host": "localhost:1", "call": "a.B.C", "insecure": true, "total": 7, "concurrency": 3, "timeout": "2s", "name": null,
			"data": {"id": 9007199254740993, "text": "<é${env.HOME}>", "z": [true, 1.5]}, "metadata": {"n": 9007199254740993}}`,
		"a.TOML": "host = 'localhost:1'\ncall = 'a.B.C'\ninsecure = true\ntotal = 7\nconcurrency = 3\ntimeout = '2s'\n" +
			"[data]\nid = 9007199254740993\ntext = '<é${env.HOME}>'\nz = [true, 1.5]\n[metadata]\nn = 9007199254740993\n",
		"a.yml": "host: localhost:1\ncall: a.B.C\ninsecure: yes\nTotal: 7\nconcurrency: 3\ntimeout: 2s\n" +
			"data:\n  id: 9007199254740993\n  text: <é${env.HOME}>\n  z: [true, 1.5]\nmetadata:\n  n: 9007199254740993\n",
	} {
		windows := strings.ReplaceAll(content, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, saved := range []string{content, "\uFEFF" + windows, wide} {
			l := mustLoad(t, "--config", write(t, name, saved), "-c", "50")
			call := l.Calls[0]
			got := fmt.Sprintf("%s %d %v %v %s %v", call.URL, l.Requests, l.Shape.Peak(), call.Timeout, call.Data, call.Header)
			const want = `grpc://localhost:1/a.B.C 7 50 2s {"id":9007199254740993,"text":"<é${env.HOME}>","z":[true,1.5]} [{n 9007199254740993 n}]`
			if got != want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, want)
			}
		}
	}
}

func TestFlagsOverrideTheFilesRivalKeys(t *testing.T) {
	file := write(t, "a.yaml", "{host: 'shop.test:1', call: a.B.C, insecure: true, data-file: none.json, metadata-file: none.json}")
	l := mustLoad(t, "--config", file, "--no-insecure", `-d={"a":1}`, "-m", `{"k": "{{env "USER"}}"}`, "localhost:2")
	call := l.Calls[0]
	if got := fmt.Sprintf("%s %s %v %v", call.URL, call.Data, call.Header, l.notes); got != `grpcs://localhost:2/a.B.C {"a":1} [{k {{env "USER"}} k}] []` {
		t.Errorf("got %s", got)
	}
}

func TestBadConfigurationFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", `{"concurency": 5}`, `concurency: there is no such key; the nearest is "concurrency"`},
		{"a.json", "{\n\"total\": 5,\n}", "line 3 is not valid JSON"},
		{"a.json", `{"total": 5} {}`, "not valid JSON"},
		{"a.json", `{"total": 5, "Total": 6}`, "given twice"},
		{"a.json", "{\"name\": \"caf\xe9\"}", "not UTF-8"},
		{"a.json", `{"timeout": 20}`, "timeout: it is not a time with a unit"},
		{"a.toml", "total = 5\ncall = a.B", "line 2"},
		{"a.toml", strings.Repeat("\n", maxTOMLSize+1), "past the limit"},
		{"a.yaml", "call: [a]", "one value"},
		{"a.yaml", "", "has no keys"},
	} {
		_, err := load("--config", write(t, c[0], c[1]))
		if !errors.As(err, new(*spec.Error)) || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), c[0]) {
			t.Errorf("%.60q: got %v, want %q", c[1], err, c[2])
		}
	}
}
