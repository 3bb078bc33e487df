// Package probe watches a server from outside, by its process id.
//
// A probe only reads, and costs next to nothing, since it runs in the generator. What it could not
// measure is absent, with an error that says why, and never a zero.
package probe

import "errors"

// ErrUnsupported means that this operating system lacks a probe.
var ErrUnsupported = errors.New("a server's CPU and memory can be measured only on Linux")

// ErrEnded is why a process has no figures if it did not outlive the window.
var ErrEnded = errors.New("ended before the trial did")
