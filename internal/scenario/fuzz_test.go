package scenario

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rpclab/internal/spec"
)

// FuzzScenario requires that a file is either refused in one line, or can be planned and stored.
func FuzzScenario(f *testing.F) {
	for _, seed := range []string{
		at + "stages: [1s:rate=10..50, {repeat: 2, stages: [2s:rate=5]}]\nthreshold: [p99<20ms, errors<0.1%]",
		at + "calls: {a: {path: /x, data: {n: '{{counter}}'}, then: [b], save: {id: id}}, b: {method: PUT, weight: 0}}",
		"stack: grpc-protobuf\nvary: {concurrency: [1, 8], size: [1KB, 2KiB]}\ngate: cpu_per_request<+5%\nset: {gogc: 50}",
		"url: ws://localhost:${port}\nstart: [s, '${port}']\nservices: {db: {start: 'd ${port.db}'}}\nevents: [{at: 1s, kill: db}]",
		"url: grpc://a.example\nhold-connections: 9\nconnect-rate: 3\nkubernetes: 2\nimage: a\nresources: cpu=1",
		at + "groups: {a: &g {rate: 5, duration: 1m}, b: *g}\nshard: 0/2",
		"stack: http-json\nprice: ['cpu=$29/month', memory=0.005/GB-h, 'a_total{b=\"c,d\"}=0.4/M']\ncpus: 0-1,0\nrequire: {memory: 1GB}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "file") { // it could name any of this machine's
			return
		}
		file := filepath.Join(t.TempDir(), "s.yaml")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := New(Input{Protocols: Protocols, Targets: []string{file}})
		if err != nil {
			if !errors.As(err, new(*spec.Error)) || strings.Contains(err.Error(), "\n") {
				t.Errorf("refused with %q", err)
			}
			return
		}
		if _, err := json.Marshal(s.Stored()); err != nil || len(s.Trials()) == 0 {
			t.Errorf("%d trials, stored with %v", len(s.Trials()), err)
		}
	})
}
