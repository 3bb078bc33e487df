package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"rpclab/internal/generate/fleet"
)

const (
	// statusLag is how long a pod's status may still say that it runs, after it has ended.
	statusLag = 5 * time.Second
	// maxHeard bounds what is kept of a pod's standard error.
	maxHeard = 4 << 10
)

// link is a [fleet.Link] through "kubectl attach". The container's input closes with it, and cannot be opened again.
type link struct {
	fleet.Pipes
	kubectl kubectl
	pod     *pod
	kill    context.CancelFunc
	ended   chan struct{}
	// heard is the standard error of both the pod and kubectl. It may be read once ended is closed.
	heard head
}

// head keeps the beginning of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxHeard-len(*h))]...)
	return len(p), nil
}

func (l *Launcher) attach(p *pod) (_ *link, err error) {
	ctx, kill := context.WithCancel(context.Background())
	k := &link{kubectl: l.kubectl, pod: p, kill: kill, ended: make(chan struct{})}
	cmd := l.kubectl.command(ctx, "attach", p.Metadata.Name, "--container="+container, "--stdin", "--quiet")
	err = k.Open(func(stdin, stdout *os.File) error {
		cmd.Stdin = stdin
		cmd.Stdout = stdout
		cmd.Stderr = &k.heard
		return cmd.Start()
	})
	if err != nil {
		kill()
		return nil, fmt.Errorf("cannot attach to %s: %w", p, err)
	}
	go func() {
		defer close(k.ended)
		_ = cmd.Wait() // what it said tells more than its status
	}()
	return k, nil
}

func (k *link) Name() string { return k.pod.String() }

// Cause asks the cluster, as a link ends in the same way whether its pod did or the way to it.
func (k *link) Cause(ctx context.Context) error {
	said := ""
	select {
	case <-k.ended:
		said = gist(string(k.heard))
	case <-ctx.Done():
	}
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

func (k *link) close() {
	k.HangUp()
	k.kill()
	<-k.ended
	k.Close()
}
