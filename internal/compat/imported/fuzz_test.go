package imported

import (
	"bytes"
	"testing"
)

// FuzzDecode requires that a result which is read, ours or another tool's, can be saved and read again.
func FuzzDecode(f *testing.F) {
	f.Add([]byte("goos: linux\nBenchmarkA/n=1-2 \t 100 \t 12.5 ns/op \t 3 B/op\nBenchmarkA/n=1-2 100 13 ns/op\n"))
	f.Add([]byte(`{"count":2,"total":9,"average":4,"fastest":3,"slowest":5,"rps":1,"options":{"call":"a.B/C"},"statusCodeDistribution":{"OK":2},` +
		`"details":[{"timestamp":"2030-01-01T00:00:00Z","latency":3,"status":"OK"}],"histogram":[{"mark":0.1,"count":2}]}`))
	f.Add([]byte(`{"format":1,"trials":[{"target":"a","role":"run","duration_s":1,"requests":{"sent":1,"ok":1},"statuses":{"OK":1}}]}`))
	f.Add([]byte(`{"format":1,"trials":[{"histograms":{"latency":{"count":3,"sum_ns":36,"min_ns":10,"max_ns":15,"buckets":"10:1,1 15:1"}}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := Decode("x", text)
		if err != nil {
			return
		}
		var saved bytes.Buffer
		if err = r.Encode(&saved); err == nil {
			_, err = Decode("x", saved.Bytes())
		}
		if err != nil {
			t.Error(err)
		}
	})
}
