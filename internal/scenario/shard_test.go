package scenario

import (
	"strings"
	"testing"
	"time"

	"rpclab/internal/engine/pace"
)

const inFuture = "--start-at=2030-01-31T14:05:00Z"

func TestShardAndStartAreRead(t *testing.T) {
	t.Setenv("INDEX", "2")
	s := fromYAML(t, at+"shard: ${env.INDEX}/3\nstart-at: 2030-01-31 15:05:00.25+01:00\nconnections: 4\nstages: [1s:concurrency=1..8]")
	equal(t, "the shard", s.Shard, pace.Share{Index: 2, Count: 3})
	equal(t, "the start", s.StartAt.Format(time.RFC3339Nano), "2030-01-31T14:05:00.25Z")
	own := s.Targets[0].Groups[0].Divided(s.Shard)
	equal(t, "its shape", own.Shape, pace.Shape{{Length: time.Second, From: 0, To: 2}})
	equal(t, "its connections", own.Connections, 1)
	equal(t, "the whole's peak", s.Targets[0].Groups[0].Shape.Peak(), 8)
}

func TestWhatCannotBeShardedIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		at + "concurrency: 2":                      "concurrency is 2 in all, too few for 3 shards",
		at + "requests: 2":                         "requests is 2",
		at + "connections: 2":                      "connections is 2",
		at + "rate: 9\nmax-in-flight: 2":           "max-in-flight is 2",
		at + "rate: 1\nduration: 2s":               "fall due is 2",
		at + "calls: {a: {}, b: {concurrency: 1}}": `in "b", concurrency is 1`,
		at + "rate: 2x":                            "multiple of the capacity",
		at + "rounds: 2":                           "2 rounds",
		at + "vary: concurrency=5,10":              "a sweep",
		at + "resume: true":                        "resumed",
		at + "warmup: steady":                      "until steady",
		at + "start: serve":                        "a server, proxy or relay of its own",
		at + "before-trial: reset":                 "before-trial",
		at + "events: [{at: 1s, run: flush}]":      "events",
		at + "pid: 1":                              "the calls of one",
		"stack: grpc-protobuf":                     "a server, proxy or relay of its own",
		"targets: {a: 'http://a', b: 'http://b'}":  "several targets",
	} {
		inFolder(t, "s.yaml", text)
		refused(t, []string{"s.yaml", "--shard=0/3"}, "--shard: ", words)
	}
	for flag, words := range map[string]string{
		"--shard=3/3": "0/3 to 2/3", "--shard=-1/3": "count from 0", "--shard=1": "such as 0/3", "--shard=0/0": "from 1 to 10000",
		"--start-at=14:05": "with its zone", "--start-at=2030-01-31T14:05:00": "with its zone",
	} {
		refused(t, []string{"http://127.0.0.1:1", flag}, "--s", words)
	}
	for mode, words := range map[Mode]string{Compare: "a comparison", Capacity: "a search"} {
		for _, flag := range []string{"--shard=0/3", inFuture} {
			if _, err := readFor(mode, "http://a", "http://b", flag); err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got %v, want %s", flag, err, words)
			}
		}
	}
}
