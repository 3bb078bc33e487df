package relay

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/units"
)

const (
	// Name is the relay's, as a proxy and as a service.
	Name        = "relay"
	Description = "rpclab's own TCP relay, which can add delay and jitter"
	// Prefix begins the name of each of its settings, and of no stack's.
	Prefix = Name + "-"

	defaultBuffer = 32 << 10 // as in io.Copy
	defaultQueue  = 8 << 20
	maxDelay      = time.Minute
)

// Options say how bytes are forwarded.
type Options struct {
	// Each read is delayed for a time that is drawn evenly from Delay-Jitter to Delay+Jitter.
	Delay, Jitter time.Duration
	// Queue is how many bytes one direction of a connection may hold before it stops reading.
	Queue  int
	Splice bool
	// Buffer is the most bytes that a copy reads at once.
	Buffer int
}

// Setting is something that `--set NAME=VALUE` changes in the relay.
type Setting struct {
	Name, Arg, Help string

	set func(o *Options, value string) error
}

// Settings lists them.
var Settings = []Setting{
	{"relay-delay", "TIME", "how long bytes are held, in each direction",
		func(o *Options, v string) error { return parseTime(&o.Delay, v) }},
	{"relay-jitter", "TIME", "how far a delay may lie on either side of relay-delay; bytes keep their order",
		func(o *Options, v string) error { return parseTime(&o.Jitter, v) }},
	{"relay-queue", "SIZE", "the delayed bytes, in one direction of a connection, at which reading pauses (8MiB)",
		func(o *Options, v string) error { return parseSize(&o.Queue, v, 1<<30) }},
	{"relay-forward", "KIND", "copy, or splice to keep the bytes in the kernel, on Linux (copy)", setForward},
	{"relay-buffer", "SIZE", "the most that a copy reads at once (32KiB)",
		func(o *Options, v string) error { return parseSize(&o.Buffer, v, 16<<20) }},
}

// Names lists the settings, for an error.
func Names() string {
	var names []string
	for _, s := range Settings {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

// Set applies one setting.
func (o *Options) Set(name, value string) error {
	i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Name == name })
	if i < 0 {
		return fmt.Errorf("the relay has no setting %.60q; it has %s", name, Names())
	}
	if err := Settings[i].set(o, value); err != nil {
		return fmt.Errorf("%s is %.60q, but %w", name, value, err)
	}
	return nil
}

// Choose returns what the settings say. It refuses any that contradict each other.
func Choose(given map[string]string) (Options, error) {
	o := Options{Queue: defaultQueue, Buffer: defaultBuffer}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := o.Set(name, given[name]); err != nil {
			return o, err
		}
	}
	switch {
	case o.Splice && (o.Delay+o.Jitter > 0 || given["relay-buffer"]+given["relay-queue"] != ""):
		return o, errors.New("with relay-forward=splice the bytes stay in the kernel; " +
			"relay-delay, relay-jitter, relay-queue and relay-buffer need relay-forward=copy")
	case o.Jitter > o.Delay:
		return o, fmt.Errorf("relay-jitter lies on either side of relay-delay, and no delay is below 0: "+
			"give relay-delay=%s or more", given["relay-jitter"])
	case given["relay-queue"] != "" && given["relay-delay"] == "":
		return o, errors.New("relay-queue needs the setting relay-delay too")
	}
	return o, nil
}

// Available returns nil if this system can forward so.
func (o Options) Available() error {
	if o.Splice && runtime.GOOS != "linux" {
		return errors.New("relay-forward=splice needs Linux")
	}
	return nil
}

func setForward(o *Options, kind string) error {
	o.Splice = kind == "splice"
	if !o.Splice && kind != "copy" {
		return errors.New("it takes copy or splice")
	}
	return nil
}

func parseTime(into *time.Duration, text string) (err error) {
	*into, err = time.ParseDuration(text)
	if err != nil || *into < 0 || *into > maxDelay {
		return errors.New("it takes a time from 0 to 1m, such as 200us or 10ms")
	}
	return nil
}

func parseSize(into *int, text string, maximum uint64) error {
	n, ok := units.ParseSize(text)
	if !ok || n < 1000 || n > maximum {
		return fmt.Errorf("it takes a size from 1KB to %s, such as 64KiB", humanize.IBytes(maximum))
	}
	*into = int(n)
	return nil
}
