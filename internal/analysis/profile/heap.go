package profile

import "slices"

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
