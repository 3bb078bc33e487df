package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/result"
)

// How many functions a ranking holds.
const (
	topCPU    = 40
	topOthers = 10
)

// tally sums values by the name of a function.
type tally map[string]*share

// share is one function's sum, and how that divides.
type share struct {
	value  float64
	places map[string]float64
	kinds  map[string]float64
}

func (t tally) add(f *frame, kind string, value float64) {
	s := t[f.name]
	if s == nil {
		s = &share{places: map[string]float64{}, kinds: map[string]float64{}}
		t[f.name] = s
	}
	s.value += value
	s.places[f.place()] += value
	s.kinds[kind] += value
}

// ranking gives each function the place and the kind that have the most of its value.
func (t tally) ranking(maximum int) *result.Ranking {
	r := &result.Ranking{Top: []result.Site{}}
	names := slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(t[b].value, t[a].value), cmp.Compare(a, b))
	})
	for i, name := range names {
		s := t[name]
		r.Total += s.value
		if i < maximum {
			r.Top = append(r.Top, result.Site{Function: name, Place: list.Largest(s.places), Value: s.value, Kind: list.Largest(s.kinds)})
		}
	}
	return r
}

func (t tally) byKind(kinds []string) map[string]float64 {
	sums := map[string]float64{}
	names := slices.Sorted(maps.Keys(t)) // in one order, for the same rounding every time
	for _, kind := range kinds {
		sums[kind] = 0
		for _, name := range names {
			sums[kind] += t[name].kinds[kind]
		}
	}
	return sums
}

// gainOver returns what each function gained. Those that lost are left out, not set against the rest.
func (t tally) gainOver(before tally) tally {
	gains := tally{}
	for name, now := range t {
		gain := share{now.value, maps.Clone(now.places), now.kinds}
		if then := before[name]; then != nil {
			gain.value -= then.value
			for place, value := range then.places {
				gain.places[place] -= value
			}
		}
		if gain.value > 0 {
			gains[name] = &gain
		}
	}
	return gains
}

const (
	buffers     = "buffers"
	connections = "connections"
	otherHeap   = "other"
)

var heapKinds = []string{buffers, connections, otherHeap}

// byAllocator gives bytes to the first function outside the runtime and the generic helpers.
func byAllocator(samples []sample) tally {
	t := tally{}
	for _, s := range samples {
		site := s.outside(inHelper)
		t.add(s.stack[site], heapKind(s.stack, site), s.value)
	}
	return t
}

// heapKind calls memory a buffer if its site, or a helper beneath that, is named for one. What else a
// transport or TLS allocates belongs to connections, unless its site is named for a part of a call.
func heapKind(s stack, site int) string {
	switch kind := s[site:].kind(); {
	case slices.ContainsFunc(s, func(f *frame) bool { return hasPrefix(f.name, "runtime.doInit") }):
		return otherHeap // a package's tables, made before there was any connection
	case slices.ContainsFunc(s[:site+1], makesBuffers):
		return buffers
	case kind == tls, kind == transport && !s[site].mentions("request", "response", "header", "body", "stream"):
		return connections
	}
	return otherHeap
}

func makesBuffers(f *frame) bool {
	return f.in("bufio", "google.golang.org/grpc/mem", "google.golang.org/grpc/internal/mem", "github.com/valyala/bytebufferpool") ||
		f.name == "io.ReadAll" || f.name == "bytes.growSlice" ||
		f.pkg != "runtime" && f.mentions("buf") && !f.mentions("protobuf", "flatbuf") ||
		// These pools of buffers are closures, with only a file to tell them by.
		f.role == transport && hasSuffix(f.file, "/buffer_pool.go", "/databuffer.go", "/wire/pool.go")
}

// rankBy gives each sample's value to the frame that site picks, unless that is -1.
func rankBy(site func(stack) int, samples []sample) *result.Ranking {
	t := tally{}
	for _, s := range samples {
		if i := site(s.stack); i >= 0 {
			t.add(s.stack[i], "", s.value)
		}
	}
	return t.ranking(topOthers)
}

// standing is the function that asked to wait, to read or to write.
func standing(s stack) int {
	return s.outside(func(f *function) bool { return inHelper(f) || f.pkg == "net" || f.role == tls })
}

// unlocking is the function that kept others waiting. The runtime's own locks stay under its
// name: a function that happened to allocate, or to use a channel, took no lock that it knows of.
func unlocking(s stack) int {
	if strings.HasPrefix(s[0].name, "runtime.unlock") {
		return 0
	}
	return s.outside(inRuntime)
}

// blocking is the function that waited, unless that only had nothing to do.
func blocking(s stack) int {
	if site := s.outside(inRuntime); !isIdle(s, site) {
		return site
	}
	return -1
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
