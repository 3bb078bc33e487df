package kube

import (
	"maps"

	"rpclab/internal/scenario"
)

// optOuts keep the service meshes from injecting a proxy. One would add its own latency and limits to
// every call, and keep the pod running after the shard has ended.
var optOuts = []struct {
	name, value string
	isLabel     bool // or else an annotation
}{
	{"sidecar.istio.io/inject", "false", true},
	{"kuma.io/sidecar-injection", "disabled", true},
	{"linkerd.io/inject", "disabled", false},
	{"consul.hashicorp.com/connect-inject", "false", false},
}

// labels are those of every object of the run.
func (l *Launcher) labels() map[string]string {
	labels := map[string]string{scenario.NameLabel: "rpclab", scenario.InstanceLabel: l.name}
	maps.Copy(labels, l.options.PodLabels)
	return labels
}

// podMetadata leaves out an opt-out that the user names in either place, as a mesh may read both.
func (l *Launcher) podMetadata() object {
	labels := l.labels()
	annotations := map[string]string{}
	maps.Copy(annotations, l.options.PodAnnotations)
	for _, o := range optOuts {
		_, labelled := labels[o.name]
		_, annotated := annotations[o.name]
		switch {
		case labelled || annotated:
		case o.isLabel:
			labels[o.name] = o.value
		default:
			annotations[o.name] = o.value
		}
	}
	return object{"labels": labels, "annotations": annotations}
}
