package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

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
