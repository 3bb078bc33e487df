package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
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
	Metadata struct {
		Name, Namespace string
		Labels          map[string]string
	}
	Data   map[string]string
	Masked map[string]string `yaml:"stringData"`
	Spec   struct {
		Mode                     string `yaml:"completionMode"`
		Completions, Parallelism int
		Retries                  *int `yaml:"backoffLimitPerIndex"`
		Deadline                 int  `yaml:"activeDeadlineSeconds"`
		Template                 struct {
			Metadata struct{ Labels, Annotations map[string]string }
			Spec     struct {
				Security map[string]any `yaml:"securityContext"`
				Volumes  []struct {
					Projected struct {
						Sources []struct {
							Secret struct {
								Name  string
								Items []struct{ Key string }
							}
						}
					}
				}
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

func readManifests(t *testing.T, text string) (all []manifest) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var m manifest
		if err := decoder.Decode(&m); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, m)
	}
}

func TestDryRunPrintsManifestsWithoutData(t *testing.T) {
	sh := newShell(t)
	const token = "sesame-0123456789"
	sh.env = append(sh.env, "API_TOKEN="+token, "PATH=")
	sh.write("rows.csv", "id,note\n1,"+token+"\n")
	sh.write("logins.csv", "user,password\nann,"+token+"\n")
	sh.write("keys.csv", "k\n"+token+"\n")
	sh.write("token", token)
	sh.write("body.json", `{"id": {{.rows.id}}, "a": "`+token+`"}`)
	file := sh.write("s.yaml", "url: "+farServer+"\nduration: 10m\ndata-file: body.json\nfeeds: {rows: rows.csv, logins: logins.csv, keys: keys.csv}\n"+
		`header: {authorization: 'Bearer ${env.API_TOKEN}', x-a: '{{file "token"}}', x-b: '{{.keys.k}}'}`)
	out := sh.start(inPods("run", file, "-H", "x-api-key: "+token, "--namespace", "load", "--resources", "cpu=2,limits.memory=1Gi",
		"--node-selector", "pool=load", "--pod-annotation", "note="+token, "--dry-run")...).exits(exitDone).stdout.String()
	if strings.Contains(out, token) || strings.Contains(out, base64.StdEncoding.EncodeToString([]byte(token))[:16]) {
		t.Error("the token is in the manifests")
	}
	all := readManifests(t, out)
	if len(all) != 2 {
		t.Fatalf("want a Job and a Secret, got:\n%s", out)
	}
	job, secret := all[0], all[1]
	wantEqual(t, "their namespaces", []string{job.Metadata.Namespace, secret.Metadata.Namespace}, "[load load]")
	wantText(t, out, "Run the command without --dry-run")
	s, pod := job.Spec, job.Spec.Template.Spec
	wantEqual(t, "the Job", []any{job.Kind, s.Mode, s.Completions, s.Parallelism, *s.Retries, pod.Restart}, "[Job Indexed 3 3 0 Never]")
	wantEqual(t, "its pod", []any{pod.Nodes, pod.Containers}, "[map[pool:load] [{registry.example/rpclab:1 map[limits:map[memory:1Gi] requests:map[cpu:2]]}]]")
	if s.Deadline <= 600 || s.Deadline > 1200 {
		t.Errorf("a deadline of %d s for a load of 600", s.Deadline)
	}
	wantEqual(t, "the Secret, its files, and those with values", []any{secret.Kind, len(secret.Masked), len(secret.Data)}, "[Secret 7 0]")
	wantEqual(t, "what the pod asks of its user", pod.Security, "map[runAsNonRoot:true seccompProfile:map[type:RuntimeDefault]]")
}

func TestDataIsSpreadOverSecrets(t *testing.T) {
	sh := newShell(t)
	args := []string{"run", farServer, "--dry-run"}
	for _, name := range []string{"a", "b", "c"} {
		args = append(args, "-H", name+": {{."+name+".id}}", "--feed", name+"="+sh.write(name+".csv", "id\n"+strings.Repeat("1234567\n", 60_000)))
	}
	all := readManifests(t, sh.start(inPods(args...)...).exits(exitDone).stdout.String())
	var mounted, stored []string
	for _, source := range all[0].Spec.Template.Spec.Volumes[0].Projected.Sources {
		for _, item := range source.Secret.Items {
			mounted = append(mounted, source.Secret.Name+" "+item.Key)
		}
	}
	for _, secret := range all[1:] {
		for key := range secret.Masked {
			stored = append(stored, secret.Metadata.Name+" "+key)
		}
	}
	slices.Sort(mounted)
	slices.Sort(stored)
	wantEqual(t, "Secrets, and files", []int{len(all) - 1, len(stored)}, []int{2, 4})
	wantEqual(t, "the files that are mounted", mounted, stored)
}

func TestPodsOptOutOfSidecarsUnlessAsked(t *testing.T) {
	sh := newShell(t)
	dryRun := func(flags ...string) []manifest {
		return readManifests(t, sh.start(inPods(append([]string{"run", farServer, "--dry-run"}, flags...)...)...).exits(exitDone).stdout.String())
	}
	const istio, linkerd = "sidecar.istio.io/inject", "linkerd.io/inject"
	all := dryRun("--pod-label", "team=shop,tier=load", "--pod-annotation", "example.com/ports=80,443")
	pod := all[0].Spec.Template.Metadata
	wantEqual(t, "the defaults", []string{pod.Labels[istio], pod.Annotations[linkerd]}, "[false disabled]")
	wantEqual(t, "the user's", []string{pod.Labels["team"], pod.Labels["tier"], pod.Annotations["example.com/ports"]}, "[shop load 80,443]")
	wantEqual(t, "the Job's and the Secret's", []string{all[0].Metadata.Labels["team"], all[1].Metadata.Labels["team"]}, "[shop shop]")

	// Istio's label would overrule its annotation.
	pod = dryRun("--pod-annotation", istio+"=true", "--pod-annotation", linkerd+"=enabled")[0].Spec.Template.Metadata
	wantEqual(t, "asked for", []string{pod.Labels[istio], pod.Annotations[istio], pod.Annotations[linkerd]}, []string{"", "true", "enabled"})
}

func TestWhatPodsCannotRunIsRefused(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, "PATH=")
	large := sh.write("large.csv", "id\n"+strings.Repeat("1234567\n", 140_000))
	many := []string{"run", farServer}
	for i := range 5 {
		many = append(many, "-H", fmt.Sprintf("x-%d: {{.f%[1]d.id}}", i))
		many = append(many, "--feed", fmt.Sprintf("f%d=%s", i, sh.write(fmt.Sprint(i, ".csv"), "id\n"+strings.Repeat("1234567\n", 120_000))))
	}
	for words, args := range map[string][]string{
		"which hold 4.0 MiB in all":                  inPods(many...),
		"to find its pods by":                        inPods("run", farServer, "--pod-label", "app.kubernetes.io/instance=x"),
		"such as team=shop":                          inPods("run", farServer, "--pod-label", "team=a b"),
		"the name of an annotation":                  inPods("run", farServer, "--pod-annotation", "a b=c"),
		"large.csv is too large for a Secret":        inPods("run", farServer, "--feed", "f="+large, "-d", "{{.f.id}}"),
		"is its own machine":                         inPods("run", "http://localhost:8080"),
		"a stack listens on this machine's loopback": inPods("run", "http-json"),
		"too few for 3 shards":                       inPods("run", farServer, "-c", "2"),
		"would end the pods before the load":         inPods("run", farServer, "-z", "1m", "--job-deadline", "30s"),
		"such as cpu=2":                              inPods("run", farServer, "--resources", "cpu=lots"),
		"cannot go with --shard":                     inPods("run", farServer, "--shard", "0/2"),
		"cannot go with --processes":                 inPods("capacity", farServer, "--processes", "2"),
		"it needs --image":                           {"run", farServer, "--kubernetes", "2"},
		"it needs --kubernetes":                      {"run", farServer, "--namespace", "load"},
		"for rpclab run and rpclab capacity":         {"compare", sh.write("s.yaml", "url: "+farServer+"\nkubernetes: 2\nimage: x")},
	} {
		sh.refused(exitBadInput, args, words)
	}
	sh.refused(exitNotMeasured, inPods("run", farServer), "needs kubectl")
}
