package scenario

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
)

// maxPods is bounded, as each pod costs this machine a kubectl process.
const maxPods = 256

// The labels by which rpclab finds what it has made in a cluster.
const (
	NameLabel     = "app.kubernetes.io/name"
	InstanceLabel = "app.kubernetes.io/instance"
)

// Kubernetes says where and how the pods that offer the load run. Each field but PodTimeout is zero unless it was given.
type Kubernetes struct {
	Pods                      int
	Image, Namespace, Context string
	// Resources are requests, but for those whose names begin with "limits.".
	Resources, NodeSelector   map[string]string
	PodLabels, PodAnnotations map[string]string
	PodTimeout, JobDeadline   time.Duration
}

var kubernetesKeys = topic("Kubernetes", keys.TopScope, keys.Run|keys.Capacity, keys.Compared, keys.Table{
	{Name: "kubernetes", Help: "divide the load among this many pods, through kubectl; a dry run prints the manifests",
		Type: in(keys.Integer(1, maxPods), &thePlan.Kubernetes.Pods)},
	{Name: "image", Arg: "REF", Needs: needs(pods), Help: "an image of this version of rpclab, for the pods",
		Type: in(image, &thePlan.Kubernetes.Image)},
	{Name: "namespace", Arg: "NAME", Needs: needs(pods), Help: "the namespace to run in", Unset: "the context's",
		Type: in(namespace, &thePlan.Kubernetes.Namespace)},
	{Name: "context", Needs: needs(pods), Help: "kubectl's context", Unset: "the current one",
		Type: in(keys.Word, &thePlan.Kubernetes.Context)},
	{Name: "resources", Arg: "NAME=AMOUNT", Needs: needs(pods), Traits: keys.Public, Unset: "none",
		Help: "each pod's requests and limits, such as cpu=2,memory=1Gi,limits.memory=1Gi",
		Type: in(resources, &thePlan.Kubernetes.Resources)},
	{Name: "node-selector", Arg: "LABEL=VALUE", Needs: needs(pods), Traits: keys.Public, Help: "run only on nodes with these labels",
		Type: in(labels("pool=load"), &thePlan.Kubernetes.NodeSelector)},
	{Name: "pod-label", Arg: "LABEL=VALUE", Needs: needs(pods), Traits: keys.Public,
		Help: "add these labels to the pods, their Job and its Secret",
		Type: in(podLabels, &thePlan.Kubernetes.PodLabels)},
	{Name: "pod-annotation", Needs: needs(pods), Traits: keys.Public, Help: "add this annotation to the pods",
		Type: in(podAnnotations, &thePlan.Kubernetes.PodAnnotations)},
	// The default outlasts a passing fault, but not the start of a new node.
	{Name: "pod-timeout", Needs: needs(pods), Help: "how long a pod may stay refused, unscheduled or without its image", Default: "10s",
		Type: in(keys.Duration, &thePlan.Kubernetes.PodTimeout)},
	{Name: "job-deadline", Needs: needs(pods), Unset: "a few minutes past the planned end",
		Help: "when the cluster ends the pods, whatever becomes of this machine",
		Type: in(keys.Duration, &thePlan.Kubernetes.JobDeadline)},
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
	resources = pairsLike(resourceForm, "a resource and an amount, such as cpu=2, memory=512Mi or limits.memory=1Gi")
)

// checkForm compiles its form each time, so that a run without these keys pays nothing for them.
func checkForm(text, form, what string) error {
	if regexp.MustCompile(form).MatchString(text) {
		return nil
	}
	return fmt.Errorf("%.100q is not %s", secret.Argument(text), what)
}

func textLike(form, what string) keys.Parser[string] {
	return keys.Scalar(func(text string) (string, error) { return text, checkForm(text, form, what) })
}

// pairsLike reads a map, or NAME=VALUE items that commas may part.
func pairsLike(form, what string) keys.Parser[map[string]string] {
	return keys.Then(assignments, func(_ keys.Reader, given []keys.Pair) (map[string]string, error) {
		all := map[string]string{}
		for _, p := range given {
			for item := range strings.SplitSeq(p.Name+"="+p.Value, ",") {
				item = strings.TrimSpace(item)
				if err := checkForm(item, form, what); err != nil {
					return nil, keys.At(p.Where, err)
				}
				name, value, _ := strings.Cut(item, "=")
				all[name] = value
				if len(all) > keys.MaxItems {
					return nil, keys.ErrTooMany
				}
			}
		}
		return all, nil
	})
}

func labels(example string) keys.Parser[map[string]string] {
	return pairsLike(selectorForm, "a label and a value, such as "+example)
}

var podLabels = keys.Then(labels("team=shop"), func(_ keys.Reader, all map[string]string) (map[string]string, error) {
	for _, own := range []string{NameLabel, InstanceLabel} {
		if _, given := all[own]; given {
			return nil, fmt.Errorf("rpclab sets %s itself, to find its pods by", own)
		}
	}
	return all, nil
})

// podAnnotations takes each value whole, as one may hold commas.
var podAnnotations = mapped(func(name string) (string, error) {
	return name, checkForm(name, `^`+keyForm+`$`, "the name of an annotation, such as example.com/owner")
})

// checkKubernetes refuses keys that do not go together. [Scenario.CheckFleet] judges the targets.
func (s *Scenario) checkKubernetes() error {
	given := s.given["kubernetes"]
	switch {
	case given == nil:
		return nil
	case s.Mode == Compare:
		return given.Faultf("it is for rpclab run and rpclab capacity")
	case s.Sharded():
		return given.Faultf("it cannot go with --shard, as it gives each pod its share itself")
	case s.Processes > 1:
		return given.Faultf("it cannot go with --processes, as a pod has one process; use more pods")
	case s.Kubernetes.Image == "":
		return given.Faultf("it needs --image: an image of this rpclab that the cluster can pull, as the Dockerfile builds")
	}
	return nil
}
