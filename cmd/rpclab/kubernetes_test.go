package main

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// These need no cluster, and send nothing.

const farServer = "http://orders.example"

func inPods(args ...string) []string {
	return slices.Concat(args, []string{"--kubernetes", "3", "--image", "registry.example/rpclab:1"})
}

type manifest struct {
	Kind     string
	Metadata struct{ Namespace string }
	Data     map[string]string
	Masked   map[string]string `yaml:"stringData"`
	Spec     struct {
		Mode                     string `yaml:"completionMode"`
		Completions, Parallelism int
		Retries                  *int `yaml:"backoffLimitPerIndex"`
		Deadline                 int  `yaml:"activeDeadlineSeconds"`
		Template                 struct {
			Spec struct {
				Restart    string            `yaml:"restartPolicy"`
				Nodes      map[string]string `yaml:"nodeSelector"`
				Containers []struct {
					Image     string
					Resources map[string]map[string]string
				}
			}
		}
	}
}

func TestDryRunPrintsManifestsWithoutCredentials(t *testing.T) {
	sh := newShell(t)
	const token = "sesame-0123456789"
	sh.env = append(sh.env, "API_TOKEN="+token, "PATH=")
	sh.write("rows.csv", "id\n1\n")
	sh.write("logins.csv", "user,password\nann,"+token+"\n")
	sh.write("keys.csv", "k\n"+token+"\n")
	sh.write("token", token)
	sh.write("body.json", `{"id": {{.rows.id}}}`)
	file := sh.write("s.yaml", "url: "+farServer+"\nduration: 10m\ndata-file: body.json\nfeeds: {rows: rows.csv, logins: logins.csv, keys: keys.csv}\n"+
		`header: {authorization: 'Bearer ${env.API_TOKEN}', x-a: '{{file "token"}}', x-b: '{{.keys.k}}'}`)
	out := sh.start(inPods("run", file, "-H", "x-api-key: "+token, "--namespace", "load", "--resources", "cpu=2,limits.memory=1Gi",
		"--node-selector", "pool=load", "--dry-run")...).exits(exitDone).stdout.String()
	if strings.Contains(out, token) || strings.Contains(out, base64.StdEncoding.EncodeToString([]byte(token))[:16]) {
		t.Error("the token is in the manifests")
	}
	var job, configMap, secret manifest
	decoder := yaml.NewDecoder(strings.NewReader(out))
	for _, m := range []*manifest{&job, &configMap, &secret} {
		if err := decoder.Decode(m); err != nil || m.Metadata.Namespace != "load" {
			t.Fatalf("%v, in %+v", err, m)
		}
	}
	s, pod := job.Spec, job.Spec.Template.Spec
	wantEqual(t, "the Job", []any{job.Kind, s.Mode, s.Completions, s.Parallelism, *s.Retries, pod.Restart}, "[Job Indexed 3 3 0 Never]")
	wantEqual(t, "its pod", []any{pod.Nodes, pod.Containers}, "[map[pool:load] [{registry.example/rpclab:1 map[limits:map[memory:1Gi] requests:map[cpu:2]]}]]")
	if s.Deadline <= 600 || s.Deadline > 1200 {
		t.Errorf("a deadline of %d s for a load of 600", s.Deadline)
	}
	wantEqual(t, "the open files", configMap.Data, "map[1-body.json:{\"id\": {{.rows.id}}} 4-rows.csv:id\n1\n]")
	wantEqual(t, "the secret ones", len(secret.Masked), 5)
}

func TestWhatPodsCannotRunIsRefused(t *testing.T) {
	sh := newShell(t)
	sh.env = append(sh.env, "PATH=")
	large := sh.write("large.csv", "id\n"+strings.Repeat("1234567\n", 140_000))
	for words, args := range map[string][]string{
		"too large for a ConfigMap, which holds 1 MiB": inPods("run", farServer, "--feed", "f="+large),
		"is its own machine":                           inPods("run", "http://localhost:8080"),
		"a stack listens on this machine's loopback":   inPods("run", "http-json"),
		"too few for 3 shards":                         inPods("run", farServer, "-c", "2"),
		"would end the pods before the load":           inPods("run", farServer, "-z", "1m", "--job-deadline", "30s"),
		"such as cpu=2":                                inPods("run", farServer, "--resources", "cpu=lots"),
		"cannot go with --shard":                       inPods("run", farServer, "--shard", "0/2"),
		"cannot go with --processes":                   inPods("capacity", farServer, "--processes", "2"),
		"it needs --image":                             {"run", farServer, "--kubernetes", "2"},
		"it needs --kubernetes":                        {"run", farServer, "--namespace", "load"},
		"for rpclab run and rpclab capacity":           {"compare", sh.write("s.yaml", "url: "+farServer+"\nkubernetes: 2\nimage: x")},
	} {
		sh.refused(exitBadInput, args, words)
	}
	sh.refused(exitNotMeasured, inPods("run", farServer), "needs kubectl")
}
