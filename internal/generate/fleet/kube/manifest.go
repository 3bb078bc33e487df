package kube

import (
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/base/secret"
	"rpclab/internal/scenario"
)

const (
	container = "rpclab"
	// These are in seconds: how long a shard has to end, and how long a finished Job stays if nobody deletes it.
	gracePeriod = 5
	timeToLive  = 60
)

type object = map[string]any

// resource returns an object of the run, which belongs to the Job if ownerUID is given.
func (l *Launcher) resource(apiVersion, kind, name, ownerUID string) object {
	metadata := object{"name": name, "labels": l.labels()}
	if l.options.Namespace != "" {
		metadata["namespace"] = l.options.Namespace
	}
	if ownerUID != "" {
		metadata["ownerReferences"] = []object{{"apiVersion": "batch/v1", "kind": "Job", "name": l.name, "uid": ownerUID}}
	}
	return object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
}

func (l *Launcher) job(pods int) object {
	deadline := int64(math.Ceil(l.deadline.Seconds()))
	pod := object{
		"restartPolicy": "Never", "terminationGracePeriodSeconds": gracePeriod,
		"activeDeadlineSeconds":        deadline, // which the kubelet keeps even without a control plane
		"automountServiceAccountToken": false, "enableServiceLinks": false,
		// The user id is the image's, or the one that the cluster assigns. OpenShift refuses a pod that names its own.
		"securityContext": object{"runAsNonRoot": true, "seccompProfile": object{"type": "RuntimeDefault"}},
		"volumes":         []object{{"name": "job", "projected": object{"sources": l.sources()}}},
		"containers": []object{{
			"name": container, "image": l.options.Image, "resources": l.resources(),
			// Kubernetes expands $(NAME) in arguments and variables, so no text of the user's stands in either.
			"args":  []string{"shard", path.Join(mountPath, inputFile)},
			"stdin": true, "stdinOnce": true, "terminationMessagePolicy": "FallbackToLogsOnError",
			"securityContext": object{
				"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": object{"drop": []string{"ALL"}},
			},
			"volumeMounts": []object{{"name": "job", "mountPath": mountPath, "readOnly": true}},
		}},
	}
	if len(l.options.NodeSelector) > 0 {
		pod["nodeSelector"] = l.options.NodeSelector
	}
	job := l.resource("batch/v1", "Job", l.name, "")
	job["spec"] = object{
		"completionMode": "Indexed", "completions": pods, "parallelism": pods,
		// A backoffLimit of 0 would end the other pods too.
		"backoffLimitPerIndex": 0, "podReplacementPolicy": "Failed",
		"activeDeadlineSeconds": deadline, "ttlSecondsAfterFinished": timeToLive,
		"template": object{"metadata": l.podMetadata(), "spec": pod},
	}
	return job
}

func (l *Launcher) resources() map[string]object {
	all := map[string]object{}
	for name, amount := range l.options.Resources {
		kind := "requests"
		if strings.HasPrefix(name, "limits.") {
			kind = "limits"
		}
		if all[kind] == nil {
			all[kind] = object{}
		}
		all[kind][strings.TrimPrefix(name, kind+".")] = amount
	}
	return all
}

func (l *Launcher) sources() (sources []object) {
	for _, b := range l.bundles {
		var items []object
		for _, key := range slices.Sorted(maps.Keys(b.files)) {
			items = append(items, object{"key": key, "path": b.files[key].path})
		}
		sources = append(sources, object{"secret": object{"name": b.name, "items": items}})
	}
	return sources
}

// secrets returns the Job's Secrets, with what value gives for each file under that field.
func (l *Launcher) secrets(ownerUID, field string, value func(*file) any) (all []object) {
	for _, b := range l.bundles {
		values := object{}
		for key, f := range b.files {
			values[key] = value(f)
		}
		s := l.resource("v1", "Secret", b.name, ownerUID)
		s["immutable"] = true
		s[field] = values
		all = append(all, s)
	}
	return all
}

const manifestsHeader = `# For review, or for kubectl apply --dry-run=server. Your data is left out: each file is shown as %q.
# Applied by hand, these send no load, as pods take their orders from rpclab. Run the command without --dry-run.
# To remove them: kubectl delete --filename THIS-FILE
`

// WriteManifests writes what Launch would make, as YAML, without the Secrets' values.
func (l *Launcher) WriteManifests(w io.Writer) error {
	fmt.Fprintf(w, manifestsHeader, secret.Mask)
	shown := *l
	shown.options.PodAnnotations = map[string]string{}
	for name, value := range l.options.PodAnnotations {
		shown.options.PodAnnotations[name] = l.scrub(value)
	}
	masked := l.secrets("", "stringData", func(*file) any { return secret.Mask })
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, manifest := range append([]object{shown.job(l.options.Pods)}, masked...) {
		if err := encoder.Encode(manifest); err != nil {
			return err
		}
	}
	return encoder.Close()
}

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
