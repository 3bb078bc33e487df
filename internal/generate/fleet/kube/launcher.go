// Package kube runs a load's shards as the pods of an Indexed Job, through the user's kubectl.
//
// A pod sends load only on orders that reach it through "kubectl attach", and stops when that
// ends. So one that Kubernetes restarted or replaced would send nothing. The Job has a deadline
// besides, and owns all else that is made.
package kube

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/scenario"
)

const (
	pollInterval = 500 * time.Millisecond
	// goneLimit is how long Close waits for deleted pods to go. One on a node that is down may stay for long.
	goneLimit = 3 * gracePeriod * time.Second
)

// Launcher is a [fleet.Launcher] for one Job.
type Launcher struct {
	options  scenario.Kubernetes
	name     string // of the Job and its first Secret
	bundles  []bundle
	deadline time.Duration
	scrub    func(string) string // masks credentials

	kubectl  kubectl
	poll     time.Duration // between looks at the pods
	madeAt   time.Time     // zero until the Job may exist
	attached []*fleet.Child
}

// New gathers all that the pods will need, from a scenario that has the key kubernetes. It asks no cluster.
func New(ctx context.Context, s *scenario.Scenario) (_ *Launcher, err error) {
	o := s.Kubernetes
	l := &Launcher{
		options: o, name: "rpclab-" + strings.ToLower(rand.Text()[:8]), scrub: s.Secrets().Scrub,
		kubectl: kubectl{o.Context, o.Namespace}, poll: pollInterval,
	}
	l.deadline, err = deadline(s, time.Now())
	if err != nil {
		return nil, err
	}
	files, err := pack(ctx, s)
	if err != nil {
		return nil, err
	}
	l.bundles = bundleUp(l.name, files)
	return l, nil
}

// made is an object that the cluster has taken.
type made struct{ Metadata metadata }

// Launch makes the Job, and attaches to its n pods once all are ready.
func (l *Launcher) Launch(ctx context.Context, n int, step func(string)) (links []fleet.Link, _ error) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return nil, errors.New("--kubernetes needs kubectl, which is not on PATH; see https://kubernetes.io/docs/tasks/tools/")
	}
	step("asking the cluster")
	if err := l.prepare(ctx, n); err != nil {
		return nil, err
	}
	step(fmt.Sprintf("making the Job %s in %s", l.name, l.place()))
	if err := l.create(ctx, n); err != nil {
		return nil, err
	}
	pods, err := l.await(ctx, n, step)
	if err != nil {
		return nil, err
	}
	for _, p := range pods {
		command := l.kubectl.withPlace("kubectl", "attach", p.Metadata.Name, "--container="+container, "--stdin", "--quiet")
		child, err := fleet.StartChild(command...)
		if err != nil {
			return nil, fmt.Errorf("cannot attach to %s: %w", p, err)
		}
		l.attached = append(l.attached, child)
		links = append(links, &link{child, l.kubectl, p})
	}
	return links, nil
}

func (l *Launcher) place() string {
	return strings.TrimSuffix("namespace "+l.kubectl.namespace+" of context "+l.kubectl.context, " of context ")
}

// prepare finds the refusals that need nothing made. It settles the context and the namespace too,
// so that a user who switches to others meanwhile does not leave the Job behind.
func (l *Launcher) prepare(ctx context.Context, n int) error {
	if l.kubectl.context == "" {
		current, _ := l.kubectl.run(ctx, nil, "config", "current-context") // there is none within a pod
		l.kubectl.context = strings.TrimSpace(string(current))
	}
	tried, err := create[made](ctx, l.kubectl, []object{l.job(n)}, "--dry-run=server")
	if err != nil {
		return fmt.Errorf("cannot make the Job: %w", err)
	}
	l.kubectl.namespace = tried[0].Metadata.Namespace
	return l.checkRights(ctx)
}

// rights are those that a run needs, besides creating a Job. docs/kubernetes.md has them as a Role.
var rights = []struct{ verb, group, resource string }{
	{"delete", "batch", "jobs"},
	{"create", "", "secrets"}, {"delete", "", "secrets"},
	{"get", "", "pods"}, {"list", "", "pods"}, {"create", "", "pods/attach"},
}

func (l *Launcher) checkRights(ctx context.Context) error {
	var reviews []object
	for _, right := range rights {
		resource, subresource, _ := strings.Cut(right.resource, "/")
		asked := object{
			"namespace": l.kubectl.namespace, "verb": right.verb, "group": right.group, "resource": resource, "subresource": subresource,
		}
		reviews = append(reviews, object{
			"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": object{"resourceAttributes": asked},
		})
	}
	answers, err := create[struct{ Status struct{ Allowed bool } }](ctx, l.kubectl, reviews)
	if err != nil {
		return fmt.Errorf("cannot check your rights: %w", err)
	}
	var missing []string
	for i, right := range rights {
		if !answers[i].Status.Allowed {
			missing = append(missing, right.verb+" "+right.resource)
		}
	}
	if missing != nil {
		return fmt.Errorf("you have no permission to %s in %s; docs/kubernetes.md has a Role with all that a run needs",
			units.List(missing), l.place())
	}
	return nil
}

// create makes the Job first, so that no credential is ever without its owner. The pods wait for their files.
func (l *Launcher) create(ctx context.Context, n int) error {
	// A request that was cut short might take effect after Close.
	whole := context.WithoutCancel(ctx)
	l.madeAt = time.Now()
	job, err := create[made](whole, l.kubectl, []object{l.job(n)})
	if err != nil {
		return fmt.Errorf("cannot make the Job: %w", err)
	}
	secrets := l.secrets(job[0].Metadata.UID, "data", func(f *file) any { return base64.StdEncoding.EncodeToString(f.content) })
	if _, err := create[made](whole, l.kubectl, secrets); err != nil {
		return fmt.Errorf("cannot store the Job's files: %w", err)
	}
	return context.Cause(ctx)
}

func (l *Launcher) pods(ctx context.Context) ([]pod, error) {
	return get[pod](ctx, l.kubectl, "pods", "--selector="+scenario.InstanceLabel+"="+l.name)
}

// Close ends the shards, deletes all that was made, and waits a while for the pods to go.
func (l *Launcher) Close() error {
	for _, child := range l.attached {
		child.HangUp()
	}
	defer fleet.StopAll(l.attached)
	if l.madeAt.IsZero() {
		return nil
	}
	ctx := context.Background()
	// kubectl's own wait would need more rights, and would not cover the pods.
	args := []string{"delete", "--ignore-not-found", "--wait=false", "jobs/" + l.name}
	for _, b := range l.bundles {
		args = append(args, "secrets/"+b.name)
	}
	if _, err := l.kubectl.run(ctx, nil, args...); err != nil {
		return fmt.Errorf("cannot delete the Job %s in %s, which ends by itself within %v: %w", l.name, l.place(), l.deadline, err)
	}
	l.madeAt = time.Time{}
	for began := time.Now(); time.Since(began) < goneLimit; time.Sleep(l.poll) {
		if pods, err := l.pods(ctx); err != nil || len(pods) == 0 {
			break
		}
	}
	return nil
}
