package scenario

import (
	"testing"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
)

func TestAFlagWinsAtEveryLayer(t *testing.T) {
	s := fromYAML(t, at+`
threshold: p99<1s
targets:
  plain:
  staged: {stages: [5s:rate=1], threshold: p50<1s, header: {x-shop: north}}
  deep:
    groups:
      g:
        concurrency: 3
        duration: 1m
        calls:
          x: {timeout: 4s, header: [X-Shop: south], threshold: max<2s}
          y: {path: /y}
`, "--rate=20", "--duration=2s", "--timeout=1s", "--header=x-shop: flag", "--threshold=errors<1%")
	for _, target := range s.Targets {
		g := target.Groups[0]
		equal(t, target.Name+"'s load", []any{g.Open, g.Shape}, []any{true, pace.Steady(20, 2*time.Second)})
		for _, call := range g.Calls {
			equal(t, target.Name+"'s call", []any{call.Timeout, headerLines(call.Header)}, []any{time.Second, []string{"x-shop: flag"}})
		}
	}
	equal(t, "plain's thresholds", s.Targets[0].Thresholds, []string{"p99<1s", "errors<1%"})
	equal(t, "staged's thresholds", s.Targets[1].Thresholds, []string{"p50<1s", "errors<1%"})
	equal(t, "deep's thresholds", s.Targets[2].Thresholds, []string{"p99<1s", "errors<1%", "x.max<2s"})
	stored := s.Stored()[keys.Targets].(map[string]any)["staged"].(map[string]any)
	equal(t, "the stored stages", stored["stages"], nil)
	equal(t, "the stored thresholds", stored["threshold"], any([]any{"p50<1s", "errors<1%"}))
}

func TestFlagsOfLengthWinOverInnerStagesAndDurations(t *testing.T) {
	shape := func(keys string, flags ...string) pace.Shape {
		return fromYAML(t, at+"groups: {g: "+keys+"}", flags...).Targets[0].Groups[0].Shape
	}
	equal(t, "stages, cut short", shape("{stages: [5s:rate=1]}", "--duration=2s"), pace.Steady(1, 2*time.Second))
	equal(t, "stages over a duration", shape("{duration: 1s}", "--stages=5s:rate=1"), pace.Steady(1, 5*time.Second))
	equal(t, "both", shape("{rate: 9}", "--stages=5s:rate=1", "--duration=2s"), pace.Steady(1, 2*time.Second))
}

func TestTheFlagAuthorityWinsOverAHostHeader(t *testing.T) {
	s := fromYAML(t, at+"header: {host: file.test}", "--authority=flag.test")
	equal(t, "the authority, and the headers", []any{s.Targets[0].Groups[0].Authority, len(firstCall(s).Header)}, []any{"flag.test", 0})
	refused(t, []string{"http://h", "--authority=a", "--header=Host: b"}, "--authority", "Host header")
}

func TestWhatAFlagVariesWinsToo(t *testing.T) {
	s := fromYAML(t, at+"calls: {x: {timeout: 9s}, y: {}}", "--vary=timeout=1s,2s")
	equal(t, "x's timeouts", []time.Duration{s.Targets[0].Groups[0].Calls[0].Timeout, s.Targets[1].Groups[0].Calls[0].Timeout}, []time.Duration{time.Second, 2 * time.Second})
}

func TestAnAmbiguousFlagIsRefused(t *testing.T) {
	for _, c := range []struct{ keys, flag, words string }{
		{"groups: {a: {rate: 100}, b: {concurrency: 5}}", "--rate=10", "each of s's 2 loads or for all together, as a (s.yaml:"},
		{"calls: {a: {requests: 100}, b: {}}", "--requests=10", "2 loads"},
		{"calls: {a: {data: x}, b: {}}", "--data=y", "one of s's 2 calls or for all"},
		{"targets: {old: {}, new: {http: 2}}", "--http=2", "tells the targets old and new apart"},
		{"targets: {a: {stack: http-json, set: {cpu: 1ms}}, b: {stack: http-json, set: cpu=2ms}}", "--set=cpu=0s", "tells the targets a and b apart"},
	} {
		inFolder(t, "s.yaml", at+c.keys)
		refused(t, []string{"s.yaml", c.flag}, c.flag[:3], c.words)
	}
	// These leave no doubt.
	fromYAML(t, at+"groups: {a: {}, b: {}}", "--rate=10")
	fromYAML(t, at+"targets: {twin: {http: 2}, other: {http: 2}}", "--http=1.1")
	fromYAML(t, at+"targets: {a: {stack: http-json, set: {cpu: 1ms}}, b: {stack: http-json, set: cpu=2ms}}", "--set=call=echo")
}

func TestKeysWithoutEffectAreRefusedOnEveryProtocol(t *testing.T) {
	for _, c := range []struct{ target, flag, words string }{
		{"thrift://h", "--keepalive=1s", "HTTP/2"},
		{"thrift://h", "--stream-window=1MB", "HTTP/2"},
		{"redis://h", "--authority=shop", "names its host"},
		{"grpc://h/a.B/C", "--follow-redirects=true", "HTTP"},
		{"ws://h", "--follow-redirects=true", "HTTP"},
		{"netrpc+http://h/A.B", "--method=PUT", "HTTP"},
		{"http://127.0.0.1", "--resolve-every=1s", "a host's name"},
		{"http://h", "--metrics-linger=1s", "serve-metrics"},
		{"http://h", "--margin=5%", "something to compare"},
	} {
		refused(t, []string{c.target, c.flag}, "--", c.words)
	}
	refused(t, []string{"https://h", "--cacert=ca.pem", "--skip-verify=true"}, "--cacert", "verified")
	refused(t, []string{"http://h", "--stages=1s:rate=5", "--duration=9s"}, "--duration", "longer stages")
	refused(t, []string{"http-json", "--set=call=echo", "--size=10KB"}, "--size", "record")
	refused(t, []string{"grpc://h", "--hold-connections=5", "--expect-text=a"}, "--expect-text", "idle")
	refused(t, []string{"grpc://h/a.B/C", "--header=Content-Type: application/json"}, "the header Content-Type", "application/grpc")
	mustRead(t, "grpc://h/a.B/C", "http://h", "--header=Content-Type: application/json")
	mustRead(t, "http://h", "--follow-redirects=true", "--cacert=ca.pem")
	fromYAML(t, "url: https://h\ncacert: ca.pem", "--skip-verify=true") // no flag can take the file's key away
}
