package profile

import (
	"slices"
	"strings"
)

// byStanding counts goroutines by the function that asked to wait, to read or to write.
func byStanding(samples []sample) tally {
	t := tally{}
	for _, s := range samples {
		site := s.outside(func(f *function) bool { return inHelper(f) || f.pkg == "net" || f.role == tls })
		t.add(s.stack[site], "", s.value)
	}
	return t
}

// byHolder gives others' waiting to the function that unlocked. The runtime's own locks stay under its
// name: a function that happened to allocate, or to use a channel, took no lock that it knows of.
func byHolder(samples []sample) tally {
	t := tally{}
	for _, s := range samples {
		site := s.outside(inRuntime)
		if strings.HasPrefix(s.stack[0].name, "runtime.unlock") {
			site = 0
		}
		t.add(s.stack[site], "", s.value)
	}
	return t
}

// byWaiter gives waiting to the function that waited, unless that only had nothing to do.
func byWaiter(samples []sample) tally {
	t := tally{}
	for _, s := range samples {
		if site := s.outside(inRuntime); !isIdle(s.stack, site) {
			t.add(s.stack[site], "", s.value)
		}
	}
	return t
}

// isIdle tells a wait for work from a wait in the middle of it, as far as a stack can.
func isIdle(s stack, site int) bool {
	waiter := s[site]
	user := slices.IndexFunc(s, func(f *frame) bool { return f.role == handler })
	if s.atLock() || user >= 0 && strings.HasPrefix(s[0].name, "runtime.chansend") ||
		waiter.role == transport && waiter.mentions("quota", "flowcontrol") {
		return false
	}
	if user < 0 || waiter.role == transport && waiter.mentions("accept", "keepalive", "read", "recv") {
		return true // a library's own loop, or a wait for the peer's next word
	}
	if s[user:].has(transport) {
		return false // in a call
	}
	// Outside a call, a goroutine waits for work in its first function, or in one named for that.
	return !s[user+1:].has(handler) || s[user].mentions("accept", "serve", "listen", "loop", "worker", "run")
}

// atLock reports whether the stack ends in a method of sync.Mutex or sync.RWMutex.
func (s stack) atLock() bool {
	for _, f := range s {
		if !inRuntime(f.function) {
			break
		}
		if f.in("sync", "internal/sync") && hasPrefix(f.local, "(*Mutex).", "(*RWMutex).") {
			return true
		}
	}
	return false
}
