package kube

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/generate/fleet"
	"rpclab/internal/keys"
	"rpclab/internal/protocol/grpc"
	"rpclab/internal/protocol/http"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// read returns a scenario for two pods. It takes the flags as names and values in turn. No test sends its load.
func read(t *testing.T, url string, flags ...string) *scenario.Scenario {
	t.Helper()
	in := scenario.Input{Targets: []string{url}, Protocols: spec.Protocols{http.Driver.Protocol, grpc.Driver.Protocol}}
	flags = append(flags, "kubernetes", "2", "image", "registry.example/rpclab:1")
	for i := 0; i < len(flags); i += 2 {
		in.Flags = append(in.Flags, keys.Flag(flags[i], flags[i+1]))
	}
	s, err := scenario.New(in)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const farServer = "http://orders.example"

func newLauncher(t *testing.T, flags ...string) *Launcher {
	t.Helper()
	l, err := New(t.Context(), read(t, farServer, flags...))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func launch(t *testing.T, l *Launcher) []fleet.Link {
	t.Helper()
	t.Cleanup(func() { _ = l.Close() })
	links, err := l.Launch(t.Context(), 2, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	return links
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func closeAndWantNothingLeft(t *testing.T, l *Launcher, c *cluster) {
	t.Helper()
	if err := l.Close(); err != nil {
		t.Error(err)
	}
	c.with(func() {
		if len(c.objects) > 0 {
			t.Errorf("the cluster still has %+v", c.objects)
		}
	})
}

func TestARunMakesItsJobTalksToEachPodAndCleansUp(t *testing.T) {
	const token = "sesame-0123456789"
	c := new(cluster).start(t)
	l := newLauncher(t, "header", "authorization: "+token, "job-deadline", "5m")
	for i, link := range launch(t, l) {
		fmt.Fprintln(link, "an order")
		heard := bufio.NewScanner(link)
		for _, want := range []string{fmt.Sprint("shard-", i), "an order"} {
			if !heard.Scan() || heard.Text() != want {
				t.Errorf("%s said %q, want %q", link.Name(), heard.Text(), want)
			}
		}
	}
	c.with(func() {
		job, secret := c.objects[0], c.objects[1]
		if job.Kind != "Job" || job.Spec.ActiveDeadlineSeconds != 300 || secret.Metadata.OwnerReferences[0].UID != "uid-of-Job" {
			t.Errorf("it made %+v and then %+v", job, secret.Metadata)
		}
		input := secret.Data["0-"+inputFile]
		if !slices.Equal(input, l.bundles[0].files["0-"+inputFile].content) || len(input) == 0 {
			t.Errorf("the Secret holds %q", secret.Data)
		}
	})
	closeAndWantNothingLeft(t, l, c)
	for _, args := range c.commands[2:] { // after those that find them out
		if !slices.Contains(args, "--context=staging") || !slices.Contains(args, "--namespace=load") {
			t.Errorf("%v goes by whatever context and namespace are current", args)
		}
	}
	if strings.Contains(fmt.Sprint(c.commands), token) {
		t.Errorf("a credential is on a command line: %v", c.commands)
	}
}

// second gives the second pod a status, while the first is ready.
func second(status string) func(int) string {
	return func(index int) string { return []string{readyStatus, status}[index] }
}

func state(text string) string {
	return `{"containerStatuses": [{"name": "rpclab", "state": ` + text + `}]}`
}

func TestALaunchThatFailsSaysWhyAndLeavesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts the fake kubectl some seventy times")
	}
	const unschedulable = `{"conditions": [{"type": "PodScheduled", "status": "False", "message": "Insufficient cpu."}]}`
	for want, c := range map[string]*cluster{
		"no permission to create pods/attach in namespace load of context staging": {denied: "create pods/attach"},

		"cannot make the Job: kubectl create: no such namespace": {failing: map[string]string{"Job": "Warning: old\nno such namespace"}},
		"cannot store the Job's files: kubectl create: quota":    {failing: map[string]string{"Secret": "quota"}},
		"kubectl get: refused":                                   {failing: map[string]string{"get": "refused"}},
		"shard-1 on node1 cannot be scheduled: Insufficient cpu": {status: second(unschedulable)},
		"cannot pull its image (ErrImagePull)":                   {status: second(state(`{"waiting": {"reason": "ErrImagePull"}}`))},
		"exit status 2; --image must have":                       {status: second(state(`{"terminated": {"exitCode": 2}}`))},
		"made 1 of 2 pods: exceeded quota":                       {status: second(""), events: `{"message": "exceeded quota"}`},
	} {
		t.Run(want, func(t *testing.T) {
			c.start(t)
			l := newLauncher(t, "pod-timeout", "1ms")
			l.poll = 1
			_, err := l.Launch(t.Context(), 2, func(string) {})
			wantError(t, err, want)
			closeAndWantNothingLeft(t, l, c)
		})
	}
}

func TestWithoutKubectlNothingIsTried(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	l := newLauncher(t)
	_, err := l.Launch(t.Context(), 2, func(string) {})
	wantError(t, errors.Join(err, l.Close()), "needs kubectl, which is not on PATH")
}

func TestAnInterruptedWaitForPodsLeavesNothing(t *testing.T) {
	c := (&cluster{status: second("{}")}).start(t)
	l := newLauncher(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := l.Launch(ctx, 2, func(step string) {
		if step == "waiting for pods: 1 of 2 ready" {
			interrupt()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	closeAndWantNothingLeft(t, l, c)
}

func TestABrokenLinkIsExplainedByItsPod(t *testing.T) {
	c := (&cluster{failing: map[string]string{"attach": "it crashed"}}).start(t)
	link := launch(t, newLauncher(t))[1]
	for want, status := range map[string]string{
		"it was deleted":            "",
		"ran out of memory":         state(`{"terminated": {"exitCode": 137, "reason": "OOMKilled"}}`),
		"it was killed":             state(`{"terminated": {"exitCode": 137}}`),
		"exit status 2: it crashed": state(`{"terminated": {"exitCode": 2}}`),
		"evicted (Preempted)":       `{"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "Preempted"}]}`,
		"its node ended it":         `{"phase": "Failed", "reason": "Shutdown"}`,
	} {
		c.with(func() { c.status = second(status) })
		wantError(t, link.Cause(t.Context()), want)
	}
	// The pod still runs when the time to ask is up.
	ctx, timeUp := context.WithCancel(t.Context())
	defer timeUp()
	c.with(func() {
		c.status = func(int) string {
			timeUp()
			return readyStatus
		}
	})
	wantError(t, link.Cause(ctx), "the connection to it broke: it crashed")
}

func TestAJobThatCannotBeDeletedIsNamedWithItsDeadline(t *testing.T) {
	(&cluster{failing: map[string]string{"delete": "forbidden"}}).start(t)
	l := newLauncher(t, "job-deadline", "5m")
	launch(t, l)
	wantError(t, l.Close(), l.name+" in namespace load of context staging, which ends by itself within 5m0s: kubectl delete: forbidden")
}
