package profile

import (
	"bytes"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"rpclab/result"
)

// row is a sample. Its stack is "leaf < caller < root". "a + b" is a inlined in b, and "a@f.go" is in that file.
type row struct {
	stack string
	value int64
}

func build(column, unit string, rows ...row) *pprof.Profile {
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}, {Type: column, Unit: unit}}}
	for _, r := range rows {
		s := &pprof.Sample{Value: []int64{r.value / 1e7, r.value}}
		for calls := range strings.SplitSeq(r.stack, " < ") {
			l := &pprof.Location{ID: uint64(len(p.Location) + 1)}
			for call := range strings.SplitSeq(calls, " + ") {
				name, file, _ := strings.Cut(call, "@")
				f := &pprof.Function{ID: uint64(len(p.Function) + 1), Name: name, Filename: file}
				p.Function, l.Line = append(p.Function, f), append(l.Line, pprof.Line{Function: f, Line: 12})
			}
			p.Location, s.Location = append(p.Location, l), append(s.Location, l)
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

func encode(p *pprof.Profile) []byte {
	var b bytes.Buffer
	if err := p.Write(&b); err != nil {
		panic(err)
	}
	return b.Bytes()
}

func cpuFile(rows ...row) []byte   { return encode(build("cpu", "nanoseconds", rows...)) }
func heapFile(rows ...row) []byte  { return encode(build("inuse_space", "bytes", rows...)) }
func delayFile(rows ...row) []byte { return encode(build("delay", "nanoseconds", rows...)) }

func readOne(t *testing.T, kind string, data []byte) *result.Profiles {
	t.Helper()
	p, errs := Read(map[string][]byte{kind: data}, nil, 0)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	return p
}
