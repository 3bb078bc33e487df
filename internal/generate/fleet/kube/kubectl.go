package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/generate/fleet"
)

// callLimit bounds a command, as kubectl tries a silent cluster for minutes.
const callLimit = 30 * time.Second

// kubectl runs the user's own, which knows the cluster and how to log in. Either field may be empty.
type kubectl struct{ context, namespace string }

func (k kubectl) withPlace(args ...string) []string {
	if k.context != "" {
		args = append(args, "--context="+k.context)
	}
	if k.namespace != "" {
		args = append(args, "--namespace="+k.namespace)
	}
	return args
}

// run returns a command's output, or else what kubectl said.
func (k kubectl) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, fmt.Errorf("kubectl %s: the cluster did not answer in %v", args[0], callLimit))
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "kubectl", k.withPlace(args...)...)
	cmd.SysProcAttr = ownGroup() // out of the reach of a terminal's Ctrl-C, so that the Job can still be deleted
	cmd.WaitDelay = time.Second  // a login plugin may hold its output open
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return out, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("kubectl %s: %s", args[0], cmp.Or(gist(stderr.String()), err.Error()))
}

// create makes the objects in order, and returns them as the cluster has them.
func create[T any](ctx context.Context, k kubectl, objects []object, flags ...string) ([]T, error) {
	list, err := json.Marshal(object{"apiVersion": "v1", "kind": "List", "items": objects})
	if err != nil {
		return nil, err
	}
	// The cluster validates them. kubectl would first fetch its schemas, and refuse a field that an older one can do without.
	out, err := k.run(ctx, list, append([]string{"create", "--filename=-", "--validate=false", "--output=json"}, flags...)...)
	if err != nil {
		return nil, err
	}
	made, err := decode[T](out)
	if err == nil && len(made) != len(objects) {
		err = fmt.Errorf("kubectl create: it printed %d objects for %d", len(made), len(objects))
	}
	return made, err
}

func get[T any](ctx context.Context, k kubectl, args ...string) ([]T, error) {
	out, err := k.run(ctx, nil, append([]string{"get", "--output=json"}, args...)...)
	if err != nil {
		return nil, err
	}
	return decode[T](out)
}

// decode reads objects that kubectl printed one after another, or as a List.
func decode[T any](out []byte) (all []T, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(out))
	for {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err == nil {
			all, err = appendObjects(all, raw)
		}
		if err != nil {
			return nil, fmt.Errorf("kubectl's output cannot be read: %w", err)
		}
	}
}

func appendObjects[T any](all []T, raw json.RawMessage) ([]T, error) {
	var list struct{ Items *[]T }
	if err := json.Unmarshal(raw, &list); err != nil {
		return nil, err
	}
	if list.Items != nil {
		return append(all, *list.Items...), nil
	}
	var one T
	err := json.Unmarshal(raw, &one)
	return append(all, one), err
}

// noise is kubectl's log and warnings, and its name for our input.
var noise = regexp.MustCompile(`(?m)^([IWEF]\d{4} \d\d:|Warning: ).*$|error when creating "STDIN": `)

// gist puts what a program or the cluster said on one line, of a bounded length.
func gist(text string) string {
	text = strings.Join(strings.Fields(noise.ReplaceAllString(text, "")), " ")
	if short := fmt.Sprintf("%.800s", text); short != text {
		return short + secret.Cut
	}
	return text
}

// statusLag is how long a pod's status may still say that it runs, after it has ended.
const statusLag = 5 * time.Second

// link is a [fleet.Link] through "kubectl attach". The container's input closes with it, and cannot be opened again.
type link struct {
	*fleet.Child
	kubectl kubectl
	pod     *pod
}

func (k *link) Name() string { return k.pod.String() }

// Cause asks the cluster, as a link ends in the same way whether its pod did or the way to it.
func (k *link) Cause(ctx context.Context) error {
	_ = k.Child.Cause(ctx) // what the pod or kubectl said tells more than its status
	said := gist(k.LogTail())
	for began := time.Now(); ; {
		now, err := get[pod](ctx, k.kubectl, "pod", k.pod.Metadata.Name, "--ignore-not-found")
		switch {
		case err != nil:
		case len(now) == 0:
			return errors.New(wasDeleted)
		case now[0].ending(said) != "":
			return errors.New(now[0].ending(said))
		}
		if time.Since(began) > statusLag || pause(ctx, pollInterval) != nil {
			return fmt.Errorf("the connection to it broke: %s", cmp.Or(said, "kubectl gave no cause"))
		}
	}
}
