package kube

import (
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/base/secret"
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

var notInKey = regexp.MustCompile(`[^-\w.]+`)

// key names file i in its Secret, where few characters are allowed.
func (l *Launcher) key(i int) string {
	return fmt.Sprintf("%d-%.100s", i, notInKey.ReplaceAllString(path.Base(l.files[i].path), "_"))
}

// secretNames returns the names of the Job's Secrets. Most runs have one.
func (l *Launcher) secretNames() []string {
	names := []string{l.name}
	for _, f := range l.files {
		if f.secret == len(names) {
			names = append(names, fmt.Sprintf("%s-%d", l.name, f.secret+1))
		}
	}
	return names
}

func (l *Launcher) sources() (sources []object) {
	for n, name := range l.secretNames() {
		var items []object
		for i, f := range l.files {
			if f.secret == n {
				items = append(items, object{"key": l.key(i), "path": f.path})
			}
		}
		sources = append(sources, object{"secret": object{"name": name, "items": items}})
	}
	return sources
}

// secrets returns the Job's Secrets, with what value gives for each file under that field.
func (l *Launcher) secrets(ownerUID, field string, value func(*file) string) (all []object) {
	for n, name := range l.secretNames() {
		values := object{}
		for i, f := range l.files {
			if f.secret == n {
				values[l.key(i)] = value(f)
			}
		}
		s := l.resource("v1", "Secret", name, ownerUID)
		s["immutable"] = true
		s[field] = values
		all = append(all, s)
	}
	return all
}

func (f *file) encoded() string { return base64.StdEncoding.EncodeToString(f.content) }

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
	masked := l.secrets("", "stringData", func(*file) string { return secret.Mask })
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, manifest := range append([]object{shown.job(l.options.Pods)}, masked...) {
		if err := encoder.Encode(manifest); err != nil {
			return err
		}
	}
	return encoder.Close()
}
