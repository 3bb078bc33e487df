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
)

// callLimit bounds a command, as kubectl tries a silent cluster for minutes.
const callLimit = 30 * time.Second

// kubectl runs the user's own, which knows the cluster and how to log in. Either field may be empty.
type kubectl struct{ context, namespace string }

// command is out of the reach of a terminal's Ctrl-C, so that results can still be fetched, and the Job deleted.
func (k kubectl) command(ctx context.Context, args ...string) *exec.Cmd {
	if k.context != "" {
		args = append(args, "--context="+k.context)
	}
	if k.namespace != "" {
		args = append(args, "--namespace="+k.namespace)
	}
	cmd := exec.CommandContext(ctx, "kubectl", args...)
	cmd.SysProcAttr = ownGroup()
	cmd.WaitDelay = time.Second // a login plugin may hold its output open
	return cmd
}

// run returns a command's output, or else what kubectl said.
func (k kubectl) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callLimit, fmt.Errorf("kubectl %s: the cluster did not answer in %v", args[0], callLimit))
	defer cancel()
	var stderr strings.Builder
	cmd := k.command(ctx, args...)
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
