package profile

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func zipped(data []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

func TestABadFileIsNamedAndTheRestAreRead(t *testing.T) {
	good := cpuFile(row{"main.f", 1e9})
	inlined := build("cpu", "nanoseconds", row{strings.Repeat("main.f + ", 3000) + "main.g", 1e9})
	inlined.Sample[0].Location = slices.Repeat(inlined.Sample[0].Location, 3000)
	ragged := build("cpu", "nanoseconds", row{"main.f", 1e9})
	ragged.Sample[0].Value = []int64{1}
	for _, c := range []struct {
		kind string
		data []byte
		want string
	}{
		{"cpu", nil, "empty"},
		{"cpu", []byte("<html>404 page not found</html>"), "not in pprof's format"},
		{"cpu", good[:len(good)/2], "compression is damaged"},
		{"cpu", bytes.Repeat(zipped(make([]byte, 1<<20)), 4096), "limit of 16 MiB"},
		{"cpu", make([]byte, MaxProfileBytes+1), "limit of 16 MiB"},
		{"cpu", zipped(bytes.Repeat([]byte{0x12, 0}, maxRecords+1)), "limit of 1000000 records"},
		{"cpu", encode(inlined), "limit of 8000000 frames"},
		{"cpu", encode(ragged), "malformed"},
		{"cpu", encode(build("cpu", "cycles")), "unit"},
		{"mutex", good, "another kind"},
		{"threads", good, "no kind"},
		{"trace", good, "does not begin"},
		{"trace", []byte("go 1.21 trace\x00\x00\x00"), "before Go 1.22"},
		{"trace", []byte("go 1.99 trace\x00\x00\x00"), "version"},
		{"trace", []byte("go 1.26 trace\x00\x00\x00"), "ends before"},
		{"trace", append([]byte("go 1.26 trace\x00\x00\x00"), make([]byte, 1<<16)...), "expected batch"},
		{"trace", make([]byte, MaxTraceBytes+1), "limit of 128 MiB"},
	} {
		p, errs := Read(map[string][]byte{c.kind: c.data, "heap": heapFile(row{"main.f", 8})}, nil, 0)
		if len(errs) != 1 || !strings.Contains(errs[0].Error(), c.kind) || !strings.Contains(errs[0].Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.kind, errs, c.want)
		}
		if p.Heap == nil || p.CPU != nil || p.Mutex != nil || p.Trace != nil || p.HeapGrowth != nil {
			t.Errorf("%s, %s: got %+v", c.kind, c.want, p)
		}
	}
	p, errs := Read(map[string][]byte{"heap": heapFile(row{"main.f", 8})}, []byte("no"), 0)
	if len(errs) != 1 || !strings.Contains(errs[0].Error(), "before the window") || p.Heap == nil || p.HeapGrowth != nil {
		t.Errorf("got %+v, %v", p, errs)
	}
}

func TestDamageGivesMetricOrOneShortError(t *testing.T) {
	var plain bytes.Buffer
	_ = build("cpu", "nanoseconds", row{"main.f + main.g" + inHTTP, 1e9}, row{"main.h" + inGRPC, 1e9}).WriteUncompressed(&plain)
	random := rand.New(rand.NewPCG(1, 2))
	for kind, whole := range map[string][]byte{"cpu": plain.Bytes(), "trace": traceOf(t, func() {})} {
		for range 300 {
			data := slices.Clone(whole)
			data[random.IntN(len(data))] = byte(random.Uint32())
			p, errs := Read(map[string][]byte{kind: data}, nil, 0)
			if len(errs) > 1 || len(errs) == 1 && len(errs[0].Error()) > 2*maxNameBytes || len(errs) == 0 && p.CPU == nil && p.Trace == nil {
				t.Fatalf("%s: got %+v, %v", kind, p, errs)
			}
		}
	}
}
