package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// clusterVariable has the URL of a test's fake cluster, for the fake kubectl.
const clusterVariable = "RPCLAB_TEST_CLUSTER"

// TestMain acts as kubectl where the test binary is started under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "kubectl" {
		os.Exit(fakeKubectl(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// fakeKubectl passes its arguments and input to the cluster. A pod that it attaches to echoes its input.
func fakeKubectl(args []string) int {
	var input io.Reader = os.Stdin
	if args[0] == "attach" {
		input = nil
	}
	request, _ := http.NewRequest(http.MethodPost, os.Getenv(clusterVariable), input)
	request.Header["Arg"] = args
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		_, _ = io.Copy(os.Stderr, response.Body)
		return 1
	}
	_, _ = io.Copy(os.Stdout, response.Body)
	if args[0] == "attach" {
		_, _ = io.Copy(os.Stdout, os.Stdin)
	}
	return 0
}

// stored is the part of an object that the tests look at.
type stored struct {
	Kind     string
	Metadata struct {
		Name            string
		OwnerReferences []struct{ UID string }
	}
	Data map[string][]byte
	Spec struct {
		Completions, ActiveDeadlineSeconds int
		ResourceAttributes                 struct{ Verb, Resource, Subresource string }
	}
}

// cluster answers the fake kubectl, as far as a run needs.
type cluster struct {
	// denied is a right that the user lacks. failing has what kubectl says to commands that begin, or objects that are, so.
	denied  string
	failing map[string]string
	// status returns a pod's status as JSON, or "" if there is no such pod. Without it every pod is ready.
	status func(index int) string
	events string

	mu       sync.Mutex
	commands [][]string
	objects  []stored
}

const readyStatus = `{"conditions": [{"type": "Ready", "status": "True"}]}`

// start leaves the fake as the only program on PATH, so that no test can reach a real cluster.
func (c *cluster) start(t *testing.T) *cluster {
	if runtime.GOOS == "windows" {
		t.Skip("the fake kubectl is a symbolic link")
	}
	dir := t.TempDir()
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(dir, "kubectl"))
	}
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	t.Setenv("PATH", dir)
	t.Setenv(clusterVariable, server.URL)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return c
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	args := r.Header["Arg"]
	c.commands = append(c.commands, args)
	var list struct{ Items []stored }
	_ = json.NewDecoder(r.Body).Decode(&list) // only create has any
	said := c.failing[args[0]]
	if len(list.Items) > 0 {
		said = cmp.Or(said, c.failing[list.Items[0].Kind])
	}
	switch {
	case said != "":
		http.Error(w, said, http.StatusForbidden)
	case args[0] == "config":
		fmt.Fprintln(w, "staging")
	case args[0] == "create":
		c.create(w, list.Items, slices.Contains(args, "--dry-run=server"))
	case args[0] == "delete":
		c.objects = slices.DeleteFunc(c.objects, func(o stored) bool {
			return slices.Contains(args, strings.ToLower(o.Kind)+"s/"+o.Metadata.Name)
		})
	case args[0] == "attach":
		fmt.Fprintln(w, args[1])
	case args[2] == "events":
		fmt.Fprintf(w, `{"items": [%s]}`, c.events)
	case args[2] == "pod":
		index, _ := strconv.Atoi(strings.TrimPrefix(args[3], "shard-"))
		fmt.Fprint(w, c.pod(index))
	case len(c.objects) > 0:
		for index := range c.objects[0].Spec.Completions {
			defer fmt.Fprint(w, c.pod(index)) // last first, as a cluster owes no order
		}
	}
}

func (c *cluster) create(w io.Writer, items []stored, dryRun bool) {
	for _, item := range items {
		asked := item.Spec.ResourceAttributes
		right := strings.TrimSuffix(asked.Verb+" "+asked.Resource+"/"+asked.Subresource, "/")
		fmt.Fprintf(w, `{"metadata": {"namespace": "load", "uid": "uid-of-%s"}, "status": {"allowed": %v}}`, item.Kind, right != c.denied)
		if !dryRun && item.Metadata.Name != "" {
			c.objects = append(c.objects, item)
		}
	}
}

func (c *cluster) pod(index int) string {
	status := readyStatus
	if c.status != nil {
		status = c.status(index)
	}
	if status == "" {
		return ""
	}
	return fmt.Sprintf(`{"metadata": {"name": "shard-%d", "annotations": {"batch.kubernetes.io/job-completion-index": "%[1]d"}},
		"spec": {"nodeName": "node1"}, "status": %s}`, index, status)
}

// with runs a task that reads or changes the cluster.
func (c *cluster) with(task func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	task()
}

func FuzzKubectlsOutput(f *testing.F) {
	f.Add(`{"items": [` + new(cluster).pod(0) + `, null]}`)
	f.Add(new(cluster).pod(1) + "null")
	f.Fuzz(func(t *testing.T, text string) {
		pods, err := decode[pod]([]byte(text))
		if err != nil {
			return
		}
		if next, _ := (readiness{pods: make([]*pod, 2)}).next(pods); next.ready > next.made || next.made > 2 {
			t.Errorf("got %v", next)
		}
	})
}
