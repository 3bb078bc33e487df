package catalog

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestSettingsMakeTheWork(t *testing.T) {
	const ms = time.Millisecond
	for given, want := range map[string]Work{
		"call=echo cpu=0 delay=0": {},
		"cpu=2ms slots=4 queue=0": {CPU: 2 * ms, Slots: 4, Queue: new(0)},
		"delay=3ms":               {Service: ServiceTime{P50: 3 * ms}},
		"token-bucket=9 bucket-size=2 dependency=10% dependency-timeout=3ms breaker=4ms": {
			Bucket: Bucket{Rate: 9, Burst: 2}, Dependency: Dependency{Share: 0.1, Timeout: 3 * ms, Breaker: 4 * ms},
		},
		"tail=60% tail-delay=500ms": {Service: ServiceTime{Tail: 0.6, TailDelay: 500 * ms}},
		"p50=1ms p95=2ms p99=3ms tail=1% tail-delay=4ms": {
			Service: ServiceTime{P50: ms, P95: 2 * ms, P99: 3 * ms, Tail: 0.01, TailDelay: 4 * ms},
		},
	} {
		if got := must(stack("http-json").Configure(pairs(strings.Fields(given)...))).Work; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", given, got)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for given, want := range map[string]string{
		"cpus=1ms":                              `no setting "cpus"; it has call, cpu, slots`,
		"call=bidi-stream":                      "it has record, echo",
		"cpu=200":                               "such as 200us",
		"delay=-1s":                             "from 0s to 1h",
		"p50=0":                                 "from 1µs",
		"slots=0":                               "from 1 to",
		"slots=":                                "from 1 to",
		"queue=1":                               "needs the setting slots",
		"p99=1s":                                "needs the setting p50",
		"tail=1%":                               "needs the setting tail-delay",
		"tail=1 tail-delay=1s":                  "such as 1%",
		"tail=NaN% tail-delay=1s":               "such as 1%",
		"delay=1s p50=1s":                       "keep one",
		"p50=2s p99=1s":                         "p99=1s is below p50=2s",
		"delay=2s tail=1% tail-delay=1s":        "tail-delay=1s is below delay=2s",
		"p50=1s p99=2s tail=1.5% tail-delay=3s": "lower tail to 1% or leave out p99",
	} {
		if err := stack("http-json").CheckSettings(pairs(strings.Fields(given)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
	if err := stack("mqtt").CheckSettings(pairs("cpu=1ms")); err == nil || !strings.HasSuffix(err.Error(), "it has call") {
		t.Errorf("a bare broker: got %v", err)
	}
}

func TestTheManualNamesEverySetting(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/stacks.md"))) + string(must(os.ReadFile("../../docs/runtimes.md"))) +
		string(must(os.ReadFile("../../docs/tuning.md")))
	for _, s := range Settings() {
		if !strings.Contains(manual, s.Name+"="+s.Arg+"`") {
			t.Errorf("the manual lacks %s=%s", s.Name, s.Arg)
		}
	}
}

func TestBadConnectionSettingsAreRefused(t *testing.T) {
	for given, want := range map[string]string{
		"http-json tls=dsa":                  "none, ecdsa, rsa",
		"http-json tls=rsa tls-version=1.1":  "1.2, 1.3",
		"http-json tls=none tls-version=1.2": "needs the setting tls",
		"http-json alpn=false":               "needs the setting tls",
		"http-json tls=rsa alpn=h2":          "true, false",
		"http-json ping=1s":                  `no setting "ping"; it has call`,
		"http-json max-age=0":                "from 1ms",
		"fasthttp-json max-streams=1":        "idle-timeout, silence-timeout, max-age",
		"http2-json tls=rsa alpn=false":      `no setting "alpn"`,
		"http2-json http2-window=1KB":        "from 65535 bytes",
		"grpc-protobuf max-streams=0":        "from 1 to",
		"grpc-protobuf ping=100ms":           "from 1s",
		"thrift-binary tls=rsa":              `no setting "tls"`,
		"java-grpc tls=rsa":                  `no setting "tls"`,
	} {
		words := strings.Fields(given)
		s, _ := Find(words[0])
		if err := s.CheckSettings(pairs(words[1:]...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestBadSettingsOfTheInsideAreRefused(t *testing.T) {
	for given, want := range map[string]string{
		"middleware=6":     "from 0 to 5",
		"log=true":         "one of none, file, stderr",
		"jwt=yes":          "one of true, false",
		"rate-limit=0":     "from 1 to",
		"workers=10001":    "from 0 to 10000",
		"stream-workers=1": `no setting "stream-workers"; it has call, cpu`,
		"gomaxprocs=0":     "from 1 to 1024",
		"gogc=-1":          "or off",
		"gogc=off":         "needs the setting gomemlimit",
		"gomemlimit=128":   "such as 128MiB",
		"buffers=reused":   "one of pooled, fresh",
		"bucket-size=5":    "needs the setting token-bucket",
		"breaker=1s":       "needs the setting dependency",
	} {
		if err := stack("http-json").CheckSettings(pairs(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestBadSocketSettingsAreRefused(t *testing.T) {
	for given, want := range map[string]string{
		"send-buffer=1KB": "from 4KiB to 512MiB", "receive-buffer=1GB": "from 4KiB to 512MiB", "send-buffer=1,5MB": "such as 64KiB",
		"tcp-keepalive=0": "off, or whole seconds", "tcp-keepalive=1500ms": "off, or whole seconds",
		"nagle=maybe": "true, false", "processes=0": "from 1 to 64", "processes=65": "from 1 to 64",
	} {
		if err := stack("http-json").CheckSettings(pairs(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
	for _, s := range []Stack{stack("http3-json"), stack("webtransport"), stack("mqtt"), stack("mqtt-json"), stack("rust-tonic")} {
		if err := s.CheckSettings(pairs("nagle=true")); err == nil || !strings.Contains(err.Error(), `no setting "nagle"; it has call`) {
			t.Errorf("%s: got %v", s.Name, err)
		}
	}
}

func TestDotnetRefusesBadSettings(t *testing.T) {
	for given, want := range map[string]string{
		"handler=blocking": "needs the setting delay", "http2-window=1MiB": "needs the setting h2c",
		"delay=1500us": "whole milliseconds", "middleware=6": "from 0 to 5", "min-threads=0": "from 1 to",
		"h2c=true http2-window=64KB": "from 65535 bytes", "gc=g1": "workstation", "cpu=1ms": "no setting",
	} {
		if err := stack("dotnet-kestrel-json").CheckSettings(pairs(strings.Fields(given)...)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
}

func TestOnlyTheRedisCacheNeedsRedis(t *testing.T) {
	defer func(name string) { Redis.Name = name }(Redis.Name)
	Redis.Name = "no-such-redis-server"
	if stack("http-json").AvailableWith(pairs("cache=local")) != nil || stack("http-json").AvailableWith(pairs("cache=redis")) == nil {
		t.Error("want only cache=redis to be unavailable")
	}
}
