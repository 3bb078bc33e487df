package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"rpclab/internal/base/secret"
)

// TopicKubernetes is the topic of the keys that send the load from a cluster.
const TopicKubernetes = "Kubernetes"

// maxPods is bounded, as each pod costs this machine a kubectl process.
const maxPods = 256

// The labels by which rpclab finds what it has made in a cluster.
const (
	NameLabel     = "app.kubernetes.io/name"
	InstanceLabel = "app.kubernetes.io/instance"
)

// Kubernetes says where and how the pods that offer the load run. Each field is zero unless it was given.
type Kubernetes struct {
	Pods                      int
	Image, Namespace, Context string
	// Resources are requests, but for those whose names begin with "limits.".
	Resources, NodeSelector   map[string]string
	PodLabels, PodAnnotations map[string]string
	PodTimeout, JobDeadline   time.Duration
}

var kubernetesKeys = topic(TopicKubernetes, TopScope, []Key{
	{Name: "kubernetes", Arg: "N", Help: "divide the load among this many pods, through kubectl; a dry run prints the manifests",
		set: to(integer(1, maxPods), func(o *options) *int { return &o.Kubernetes.Pods })},
	{Name: "image", Arg: "REF", Help: "an image of this version of rpclab, for the pods",
		set: to(image, func(o *options) *string { return &o.Kubernetes.Image })},
	{Name: "namespace", Arg: "NAME", Help: "the namespace to run in (the context's)",
		set: to(namespace, func(o *options) *string { return &o.Kubernetes.Namespace })},
	{Name: "context", Arg: "NAME", Help: "kubectl's context (the current one)",
		set: to(word, func(o *options) *string { return &o.Kubernetes.Context })},
	{Name: "resources", Arg: "NAME=AMOUNT", Repeats: true, Help: "each pod's requests and limits, such as cpu=2,memory=1Gi,limits.memory=1Gi (none)",
		set: to(pairsLike(resourceForm, "a resource and an amount, such as cpu=2, memory=512Mi or limits.memory=1Gi"),
			func(o *options) *map[string]string { return &o.Kubernetes.Resources })},
	{Name: "node-selector", Arg: "LABEL=VALUE", Repeats: true, Help: "run only on nodes with these labels",
		set: to(pairsLike(selectorForm, "a label and a value, such as pool=load"), func(o *options) *map[string]string { return &o.Kubernetes.NodeSelector })},
	{Name: "pod-label", Arg: "LABEL=VALUE", Repeats: true, Help: "add these labels to the pods, their Job and its Secret",
		set: to(podLabels, func(o *options) *map[string]string { return &o.Kubernetes.PodLabels })},
	{Name: "pod-annotation", Arg: "NAME=VALUE", Repeats: true, Help: "add this annotation to the pods",
		set: to(podAnnotations, func(o *options) *map[string]string { return &o.Kubernetes.PodAnnotations })},
	{Name: "pod-timeout", Arg: "D", Help: "how long a pod may stay refused, unscheduled or without its image (10s)",
		set: to(duration, func(o *options) *time.Duration { return &o.Kubernetes.PodTimeout })},
	{Name: "job-deadline", Arg: "D", Help: "when the cluster ends the pods, whatever becomes of this machine (a few minutes past the planned end)",
		set: to(duration, func(o *options) *time.Duration { return &o.Kubernetes.JobDeadline })},
})

// The forms of Kubernetes' names and quantities.
const (
	labelForm    = `[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?`
	domainForm   = `[a-z0-9]([-a-z0-9.]*[a-z0-9])?`
	keyForm      = `(` + domainForm + `/)?` + labelForm
	selectorForm = `^` + keyForm + `=(` + labelForm + `)?$`
	resourceForm = `^(requests\.|limits\.)?(cpu|memory|ephemeral-storage|hugepages-\w+|` + domainForm + `/` + labelForm + `)` +
		`=(\d+\.?\d*|\.\d+)([KMGTPE]i|[mkMGTPE]|[eE]\d+)?$`
)

var (
	image     = textLike(`^[A-Za-z0-9\[]([-\w.:\[\]]|/\w)*(@[a-z0-9]+:[0-9a-fA-F]+)?$`, "an image, such as registry.example/rpclab:1")
	namespace = textLike(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`, "a name of up to 63 small letters, digits and hyphens")
)

// checkForm compiles its form each time, so that a run without these keys pays nothing for them.
func checkForm(text, form, what string) error {
	if regexp.MustCompile(form).MatchString(text) {
		return nil
	}
	return fmt.Errorf("%.100q is not %s", secret.Argument(text), what)
}

func textLike(form, what string) parser[string] {
	return scalar(func(text string) (string, error) { return text, checkForm(text, form, what) })
}

// pairsLike reads a map, or NAME=VALUE items that commas may part.
func pairsLike(form, what string) parser[map[string]string] {
	return func(r *reader, v Value) (map[string]string, error) {
		given, err := pairs("=", anySetting)(r, v)
		all := map[string]string{}
		for _, p := range given {
			for item := range strings.SplitSeq(p.name+"="+p.value, ",") {
				item = strings.TrimSpace(item)
				if err := checkForm(item, form, what); err != nil {
					return nil, blamed{err, p.where}
				}
				name, value, _ := strings.Cut(item, "=")
				all[name] = value
				if len(all) > maxItems {
					return nil, errTooMany
				}
			}
		}
		return all, err
	}
}

func podLabels(r *reader, v Value) (map[string]string, error) {
	labels, err := pairsLike(selectorForm, "a label and a value, such as team=shop")(r, v)
	for _, own := range []string{NameLabel, InstanceLabel} {
		if _, given := labels[own]; given {
			return nil, fmt.Errorf("rpclab sets %s itself, to find its pods by", own)
		}
	}
	return labels, err
}

// podAnnotations takes each value whole, as one may hold commas.
func podAnnotations(r *reader, v Value) (map[string]string, error) {
	given, err := pairs("=", anySetting)(r, v)
	all := map[string]string{}
	for _, p := range given {
		if err := checkForm(p.name, `^`+keyForm+`$`, "the name of an annotation, such as example.com/owner"); err != nil {
			return nil, blamed{err, p.where}
		}
		all[p.name] = p.value
	}
	return all, err
}

// checkKubernetes refuses keys that do not go together. [Scenario.CheckFleet] judges the targets.
func (s *Scenario) checkKubernetes() error {
	given := s.given["kubernetes"]
	for _, key := range kubernetesKeys {
		if option := s.given[key.Name]; option != nil && given == nil {
			return option.faultf("it has no effect here: it needs --kubernetes N")
		}
	}
	switch {
	case given == nil:
		return nil
	case s.Mode == Compare:
		return given.fault(errors.New("it is for rpclab run and rpclab capacity"))
	case s.Sharded():
		return given.fault(errors.New("it cannot go with --shard, as it gives each pod its share itself"))
	case s.Processes > 1:
		return given.fault(errors.New("it cannot go with --processes, as a pod has one process; use more pods"))
	case s.Kubernetes.Image == "":
		return given.fault(errors.New("it needs --image: an image of this rpclab that the cluster can pull, as the Dockerfile builds"))
	}
	return nil
}
