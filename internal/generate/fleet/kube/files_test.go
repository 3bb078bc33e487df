package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rpclab/internal/payload/protoschema"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/internal/testserver"
)

func write(t *testing.T, name, content string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestEveryFileThatAKeyNamesTravels(t *testing.T) {
	certificates := testserver.NewCertificates(t)
	files, err := pack(t.Context(), read(t, "grpcs://orders.example"+testserver.Unary,
		"proto", write(t, "echo.proto", testserver.Proto),
		"data-file", write(t, "body.json", `{"id": "{{.users.id}}"}`),
		"feeds", "users="+write(t, "users.csv", "id\n1\n2\n"),
		"header", "x-key: {{file `"+write(t, "token", "sesame")+"`}}",
		"cacert", certificates.CACert, "cert", certificates.ClientCert, "key", certificates.ClientKey))
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]*file{}
	for _, f := range files {
		byName[path.Base(f.path)] = f
	}
	var input scenario.Input
	if err := json.Unmarshal(byName[inputFile].content, &input); err != nil {
		t.Fatal(err)
	}
	names := []string{"echo.proto.protoset", "body.json", "users.csv", "token"}
	for _, name := range append(names, certificates.CACert, certificates.ClientCert, certificates.ClientKey) {
		f := byName[filepath.Base(name)]
		if f == nil || len(f.content) == 0 || !strings.Contains(fmt.Sprint(input.Carried.Copies), path.Join(mountPath, f.path)) {
			t.Fatalf("%s is not among %v, or a pod would not look for it there: %v", name, byName, input.Carried.Copies)
		}
	}
	if _, err := protoschema.FromProtoset([]string{write(t, "copy", string(byName["echo.proto.protoset"].content))}); err != nil {
		t.Errorf("the schema's copy cannot be read alone: %v", err)
	}
}

func TestFilesThatCannotTravelAreRefused(t *testing.T) {
	var tokens string
	for range 5 {
		tokens += "{{file `" + write(t, "token", strings.Repeat("x", maxSecretBytes)) + "`}}"
	}
	for want, flags := range map[string][]string{
		"too large for a Secret":          {"cacert", write(t, "roots.pem", strings.Repeat("x", maxSecretBytes+1))},
		"too large for the Job's Secrets": {"data", tokens},
		"not a regular file":              {"cacert", t.TempDir()},
		"no-such.pem":                     {"cacert", "no-such.pem"},
	} {
		_, err := pack(t.Context(), read(t, "https://orders.example", flags...))
		wantError(t, err, want)
		if !errors.As(err, new(*spec.Error)) {
			t.Errorf("%v is not taken for the user's fault", err)
		}
	}
}

func TestFilesFillTheFirstSecretThatHasRoom(t *testing.T) {
	var files []*file
	for _, size := range []int64{700 << 10, 700 << 10, 324 << 10, 1, 1 << 20} {
		files = append(files, &file{path: "0/a b.csv", size: size})
	}
	l := &Launcher{bundles: bundleUp("run", files)}
	var got []string
	for _, s := range l.secrets("", "data", func(*file) any { return "" }) {
		got = append(got, fmt.Sprint(s["metadata"].(object)["name"], " ", s["data"]))
	}
	if want := "run map[0-a_b.csv: 2-a_b.csv:], run-2 map[1-a_b.csv: 3-a_b.csv:], run-3 map[4-a_b.csv:]"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestManifestsAreRestrictedAndHoldNoData(t *testing.T) {
	const token = "sesame-0123456789"
	l := newLauncher(t, "header", "authorization: "+token, "pod-annotation", "note="+token, "resources", "cpu=2,limits.memory=1Gi")
	var out strings.Builder
	if err := l.WriteManifests(&out); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"completions: 2", "restartPolicy: Never", "runAsNonRoot: true", "automountServiceAccountToken: false", "stdinOnce: true",
		"readOnlyRootFilesystem: true", `limits: memory: 1Gi requests: cpu: "2"`,
		"linkerd.io/inject: disabled", "0-input.json: '[redacted]'",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
	if strings.Contains(text, token) {
		t.Errorf("a credential is in:\n%s", &out)
	}
}

func TestTheDeadlineOutlastsTheLoad(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	const start = 10*time.Second + startLimit // with the pod timeout
	const trial = 10*time.Second + trialSlack // with a call's
	for want, flags := range map[time.Duration][]string{
		start + trial + time.Hour + time.Minute: {"duration", "1h", "warmup", "1m"},
		start + 3*(trial+time.Minute):           {"duration", "1m", "rounds", "3"},
		start + trial + 2*time.Hour:             {"duration", "1h", "start-at", now.Add(time.Hour).Format(time.RFC3339)},
		2 * time.Minute:                         {"duration", "1m", "job-deadline", "2m"},
		maxDeadline:                             {"duration", "8000h", "rounds", "100"},
	} {
		if got, err := deadline(read(t, farServer, flags...), now); err != nil || got != want {
			t.Errorf("%v: got %v and %v, want %v", flags, got, err, want)
		}
	}
	if got, _ := deadline(read(t, farServer, "requests", "100"), now); got != start+trial+unknownLength {
		t.Errorf("a load of unknown length gets %v", got)
	}
	_, err := deadline(read(t, farServer, "duration", "1m", "job-deadline", "1m"), now)
	wantError(t, err, "would end the pods before the load")
}
