package threshold

import (
	"fmt"
	"strings"
	"testing"

	"rpclab/internal/metric"
)

func parsed(t interface{ Fatal(...any) }, text string) Threshold {
	limit, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return limit
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"p99<20ms":                   "|<20ms",
		"  P99.9  < = 1.5 S ":        "|<=1500ms",
		"p99<20\u00a0ms":             "|<20ms",
		"v1.Get-all v2.p99.9<500µs":  "v1.Get-all v2|<0.5ms",
		"v1.2 . p999>1us":            "v1.2|>0.001ms",
		"p99.max<1s":                 "p99|<1000ms",
		"a->b.gap_p50<1ms":           "a->b|<1ms",
		"rps>=5000":                  "|>=5000/s",
		"watch.messages_per_s>.5 /s": "watch|>0.5/s",
		"errors<0.1 %":               "|<0.1%",
		"ERRORS<=0":                  "|<=0",
		"cpu<250%":                   "|<250%",
		"redis.rss<1.5kB":            "redis|<1500bytes",
		"rss<1KiB":                   "|<1024bytes",
	} {
		p := parsed(t, text)
		op := map[bool]string{false: "<", true: ">"}[p.above] + map[bool]string{true: "="}[p.orEqual]
		if got := fmt.Sprintf("%s|%s%v%s", p.Owner, op, p.limit, p.Unit); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "such as p99<20ms",
		"p99=20ms":            "one of < <= > >=",
		"<20ms":               `no metric ""`,
		"p99<":                "a time with its unit",
		"p99<20":              "a time with its unit",
		"p99<20MB":            "a time with its unit",
		"p99<-1ms":            "a time with its unit",
		"p995<1s":             "such as p99.5",
		"p0<1s":               "not a percentile",
		"rps>5ms":             "a number a second",
		"rps>NaN":             "a number a second",
		"rps>1,000":           "comma",
		"errors<0.01":         "write 1% or 0.01%",
		"errors<101%":         "a share",
		"errors<0":            "write <=",
		"reuse>0.9":           "such as 99%",
		"cpu<80":              "such as 80%",
		"rss<100":             "such as 100MB",
		"rss<100m":            "such as 100MB",
		"read.eror<1%":        `nearest is "errors"`,
		"roundtrip_p99.9<1ms": `nearest is "round_trip_p99.9"`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCheck(t *testing.T) {
	mix := metric.Subject{Calls: []string{"read", "write"}, Services: []string{"redis"}}
	plain := metric.Subject{Calls: []string{""}, Watched: true}
	for _, c := range []struct {
		subject    metric.Subject
		text, want string
	}{
		{mix, "read.p99<1s", ""}, {mix, "redis.rss<1GB", ""}, {mix, "reuse>1%", ""}, {plain, "cpu<1%", ""},
		{mix, "Read.p99<1s", `no call named "Read"; the nearest is "read"`},
		{mix, "reds.cpu<1%", `no service named "reds"; the nearest is "redis"`},
		{mix, "cpu<1%", "--pid"},
		{mix, "read.cpu<1%", "not kept for each call"},
		{mix, "read.reuse>1%", "not kept for each call"},
		{mix, "redis.p99<1s", "is a service"},
		{plain, "read.p99<1s", `leave out "read."`},
	} {
		err := parsed(t, c.text).Check(c.subject)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}
