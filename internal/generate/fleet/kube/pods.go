package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// notRpclab follows the end of a pod that has had no order yet, as a shard does nothing but wait for one.
const notRpclab = "--image must have this version of rpclab as its entry point"

// readiness is how far the pods have come.
type readiness struct {
	pods        []*pod // by index; nil until made
	made, ready int
	// obstacle is what delays the first pod that is delayed.
	obstacle string
}

// await returns the pods in order of index, once all are ready. It gives up when one has ended, or
// something has stood in the way for the pod timeout while no other pod came further.
func (l *Launcher) await(ctx context.Context, n int, step func(string)) ([]*pod, error) {
	now := readiness{pods: make([]*pod, n)}
	told := ""
	for since := time.Now(); ; {
		before := now
		listed, err := l.pods(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			now.obstacle = err.Error()
		} else {
			now, err = before.next(listed)
			if err != nil {
				return nil, err
			}
		}
		if now.ready == n {
			return now.pods, nil
		}
		if now.made == n && now.obstacle == "" || now.made > before.made || now.ready > before.ready {
			since = time.Now()
		}
		overdue := time.Since(l.madeAt) > l.options.PodTimeout+startLimit
		if overdue || time.Since(since) > l.options.PodTimeout {
			if err := l.giveUp(ctx, now, overdue); err != nil {
				return nil, err
			}
			since = time.Now()
		}
		if text := now.String(); text != told {
			told = text
			step(text)
		}
		if err := pause(ctx, l.poll); err != nil {
			return nil, err
		}
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return context.Cause(ctx)
}

// next returns how the listed pods stand, or why they can never all be ready.
func (s readiness) next(listed []pod) (readiness, error) {
	next := readiness{pods: make([]*pod, len(s.pods))}
	for _, p := range listed {
		if i := p.index(); i >= 0 && i < len(s.pods) {
			next.pods[i] = &p
		}
	}
	for i, p := range next.pods {
		switch {
		case p == nil && s.pods[i] != nil:
			return next, fmt.Errorf("%s is gone before the load: %s", s.pods[i], wasDeleted)
		case p == nil:
			continue
		case p.exited():
			return next, fmt.Errorf("%s is gone before the load: %s; %s", p, p.ending(""), notRpclab)
		case p.ending("") != "":
			return next, fmt.Errorf("%s is gone before the load: %s", p, p.ending(""))
		case p.ready():
			next.ready++
		case next.obstacle == "" && p.obstacle() != "":
			next.obstacle = p.String() + " " + p.obstacle()
		}
		next.made++
	}
	return next, nil
}

func (s readiness) String() string {
	text := fmt.Sprintf("waiting for pods: %d of %d ready", s.ready, len(s.pods))
	if s.obstacle != "" {
		return text + "; " + s.obstacle
	}
	if s.made < len(s.pods) {
		return fmt.Sprintf("%s, %d made", text, s.made)
	}
	return text
}

// giveUp says why the pods are not ready. It returns nil if there is time left, and nothing is known to be wrong.
func (l *Launcher) giveUp(ctx context.Context, s readiness, overdue bool) error {
	const longer = "; if that may pass, as when the cluster adds nodes, give a longer --pod-timeout"
	if s.obstacle != "" {
		return errors.New(strings.TrimSuffix(s.obstacle, ".") + longer)
	}
	// Only events tell of a quota or an admission rule that refuses the pods, or of a volume or a network that fails.
	name := l.name
	text := fmt.Sprintf("the cluster made %d of %d pods", s.made, len(s.pods))
	if s.made == len(s.pods) {
		slow := s.pods[slices.IndexFunc(s.pods, func(p *pod) bool { return !p.ready() })]
		name = slow.Metadata.Name
		text = fmt.Sprintf("%s is not ready after %v", slow, time.Since(l.madeAt).Round(time.Second))
	}
	events, err := get[struct{ Message string }](ctx, l.kubectl, "events", "--field-selector=type=Warning,involvedObject.name="+name)
	switch {
	case err != nil:
		return fmt.Errorf("%s, and the events that would say why cannot be read: %w", text, err)
	case len(events) > 0:
		return fmt.Errorf("%s: %s", text, gist(events[len(events)-1].Message))
	case overdue:
		return errors.New(text + longer)
	}
	return nil
}

// metadata and pod have the few fields of Kubernetes' own that are read here.
type metadata struct {
	Name, Namespace, UID, DeletionTimestamp string
	Annotations                             map[string]string
}

type pod struct {
	Metadata metadata
	Spec     struct{ NodeName string }
	Status   struct {
		Phase, Reason, Message string
		Conditions             []condition
		// The first are those that a cluster's admission has added.
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name  string
	State struct {
		Waiting    *struct{ Reason, Message string }
		Terminated *struct {
			ExitCode        int
			Reason, Message string
		}
	}
}

// index returns the pod's place in the Job, or -1.
func (p *pod) index() int {
	index, err := strconv.Atoi(p.Metadata.Annotations["batch.kubernetes.io/job-completion-index"])
	if err != nil {
		return -1
	}
	return index
}

func (p *pod) String() string {
	return strings.TrimSuffix("pod "+p.Metadata.Name+" on "+p.Spec.NodeName, " on ")
}

func (p *pod) condition(kind, status string) *condition {
	i := slices.IndexFunc(p.Status.Conditions, func(c condition) bool { return c.Type == kind && c.Status == status })
	if i >= 0 {
		return &p.Status.Conditions[i]
	}
	return nil
}

func (p *pod) ready() bool { return p.condition("Ready", "True") != nil }

// obstacle says what keeps the pod from starting, if that is more than the time it takes. It may yet pass.
func (p *pod) obstacle() string {
	if c := p.condition("PodScheduled", "False"); c != nil {
		return "cannot be scheduled: " + gist(cmp.Or(c.Message, c.Reason))
	}
	for _, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch w := c.State.Waiting; {
		case w == nil || w.Reason == "ContainerCreating" || w.Reason == "PodInitializing":
		case strings.Contains(w.Reason, "Image"):
			return fmt.Sprintf("cannot pull its image (%s): %s", w.Reason, gist(w.Message))
		case strings.Contains(w.Message, "runAsNonRoot"):
			return "cannot start, as its image must name a user other than root by number, as the Dockerfile's USER does: " +
				gist(w.Message)
		default:
			return fmt.Sprintf("cannot start (%s): %s", w.Reason, gist(w.Message))
		}
	}
	return ""
}

const (
	wasDeleted  = "it was deleted"
	endedItself = "it ended with exit status"
)

// ending says why the pod has ended or is ending, or is empty. said is its standard error, if that was heard.
func (p *pod) ending(said string) string {
	if c := p.condition("DisruptionTarget", "True"); c != nil {
		return fmt.Sprintf("it was evicted (%s): %s", c.Reason, gist(c.Message))
	}
	switch {
	case p.Metadata.DeletionTimestamp != "":
		return wasDeleted
	case p.Status.Phase == "Failed" && p.Status.Reason != "":
		return fmt.Sprintf("its node ended it (%s): %s", p.Status.Reason, gist(p.Status.Message))
	}
	for _, c := range p.Status.ContainerStatuses {
		switch t := c.State.Terminated; {
		case t == nil || c.Name != container:
		case t.Reason == "OOMKilled":
			return "it ran out of memory (OOMKilled); give it more with --resources"
		case t.ExitCode == 137:
			return "it was killed (exit status 137)"
		default:
			return strings.TrimSuffix(fmt.Sprintf("%s %d: %s", endedItself, t.ExitCode, gist(cmp.Or(said, t.Message))), ": ")
		}
	}
	if p.Status.Phase == "Failed" {
		return "it failed before rpclab started"
	}
	return ""
}

// exited reports whether the container has ended by itself, or could not be started.
func (p *pod) exited() bool { return strings.HasPrefix(p.ending(""), endedItself) }
