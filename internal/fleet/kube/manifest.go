package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/secret"
)

const (
	container     = "rpclab"
	instanceLabel = "app.kubernetes.io/instance"
	// user is the Dockerfile's. Given here too, it lets an image that names none run as non-root.
	user = 65532
	// These are in seconds: how long a shard has to end, and how long a finished Job stays if nobody deletes it.
	gracePeriod = 5
	timeToLive  = 60
)

type object = map[string]any

func (l *Launcher) labels() object {
	return object{"app.kubernetes.io/name": "rpclab", instanceLabel: l.name}
}

// resource returns an object of the run, which belongs to the Job if ownerUID is given.
func (l *Launcher) resource(apiVersion, kind, ownerUID string) object {
	metadata := object{"name": l.name, "labels": l.labels()}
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
		"securityContext": object{"runAsNonRoot": true, "runAsUser": user, "runAsGroup": user, "seccompProfile": object{"type": "RuntimeDefault"}},
		"volumes":         []object{{"name": "job", "projected": object{"sources": l.sources()}}},
		"containers": []object{{
			"name": container, "image": l.options.Image, "resources": l.resources(),
			// Kubernetes expands $(NAME) in arguments and variables, so no text of the user's stands in either.
			"args":  []string{"shard", path.Join(mountPath, inputFile)},
			"stdin": true, "stdinOnce": true, "terminationMessagePolicy": "FallbackToLogsOnError",
			"securityContext": object{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": object{"drop": []string{"ALL"}}},
			"volumeMounts":    []object{{"name": "job", "mountPath": mountPath, "readOnly": true}},
		}},
	}
	if len(l.options.NodeSelector) > 0 {
		pod["nodeSelector"] = l.options.NodeSelector
	}
	job := l.resource("batch/v1", "Job", "")
	job["spec"] = object{
		"completionMode": "Indexed", "completions": pods, "parallelism": pods,
		// A backoffLimit of 0 would end the other pods too.
		"backoffLimitPerIndex": 0, "podReplacementPolicy": "Failed",
		"activeDeadlineSeconds": deadline, "ttlSecondsAfterFinished": timeToLive,
		"template": object{"metadata": object{"labels": l.labels()}, "spec": pod},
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

// key names file i in the ConfigMap or the Secret, where few characters are allowed.
func (l *Launcher) key(i int) string {
	return fmt.Sprintf("%d-%.100s", i, notInKey.ReplaceAllString(path.Base(l.files[i].path), "_"))
}

func (l *Launcher) sources() (sources []object) {
	for _, kind := range []string{"configMap", "secret"} {
		var items []object
		for i, f := range l.files {
			if f.secret == (kind == "secret") {
				items = append(items, object{"key": l.key(i), "path": f.path})
			}
		}
		if items != nil {
			sources = append(sources, object{kind: object{"name": l.name, "items": items}})
		}
	}
	return sources
}

// stores returns the ConfigMap, if any file belongs there, and the Secret, with or without its values.
func (l *Launcher) stores(ownerUID string, masked bool) []object {
	configMap, secrets := l.resource("v1", "ConfigMap", ownerUID), l.resource("v1", "Secret", ownerUID)
	stores := []object{secrets}
	set := func(store object, field, key, value string) {
		if store[field] == nil {
			store[field], store["immutable"] = object{}, true
		}
		store[field].(object)[key] = value
	}
	for i, f := range l.files {
		if !f.secret {
			stores = []object{configMap, secrets}
		}
		switch {
		case f.secret && masked:
			set(secrets, "stringData", l.key(i), secret.Mask)
		case f.secret:
			set(secrets, "data", l.key(i), base64.StdEncoding.EncodeToString(f.content))
		case isPlain(f.content):
			set(configMap, "data", l.key(i), string(f.content))
		default:
			set(configMap, "binaryData", l.key(i), base64.StdEncoding.EncodeToString(f.content))
		}
	}
	return stores
}

// isPlain reports whether content is text that JSON's escapes would not swell past the limit on a request.
func isPlain(content []byte) bool {
	escaped, _ := json.Marshal(string(content))
	return utf8.Valid(content) && len(escaped) <= 2*len(content)
}

// WriteManifests writes what Launch would make, as YAML, without the Secret's values.
func (l *Launcher) WriteManifests(w io.Writer) error {
	fmt.Fprintln(w, "# The Secret's values are left out. rpclab makes the Job first, and names it as the owner of the rest.")
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, manifest := range append([]object{l.job(l.options.Pods)}, l.stores("", true)...) {
		if err := encoder.Encode(manifest); err != nil {
			return err
		}
	}
	return encoder.Close()
}
