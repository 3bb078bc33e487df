package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"rpclab/internal/keys"
)

// StandardOutput is the output that stands for JSON on standard output.
const StandardOutput = "-"

var resultKeys = topic("Result", keys.TopScope, keys.Loading, keys.Incidental, keys.Table{
	outputKey,
	{Name: "resume", Traits: keys.Unrepeated, Help: "keep the trials that the .json output already holds, and run the rest",
		Type: in(ofPlan, keys.Boolean, func(p *Plan) *bool { return &p.Resume })},
	{Name: "serve-metrics", Arg: "ADDRESS", Help: "serve /metrics for Prometheus during the run; a port alone means loopback",
		Type: in(ofPlan, listenAddress, func(p *Plan) *string { return &p.ServeMetrics })},
	{Name: "metrics-linger", Needs: needs(livePage), Unset: "until the next scrape, at most 30s",
		Help: "go on serving them this long after the end",
		Type: in(ofPlan, optional(keys.DurationOrZero), func(p *Plan) **time.Duration { return &p.MetricsLinger })},
	{Name: "dry-run", Commands: keys.Loading | keys.Advise, Help: "print the trials and how long they will take",
		Type: in(ofPlan, keys.Boolean, func(p *Plan) *bool { return &p.DryRun })},
	{Name: "question", Commands: keys.FileOnly, Traits: keys.Public, Help: "what the scenario is meant to answer",
		Type: in(ofPlan, keys.Text, func(p *Plan) *string { return &p.Question })},
	versionKey,
})

// These two are read ahead of the rest of a file.
var (
	outputKey = &keys.Key{Name: "output", Short: "o", Commands: keys.Loading | keys.Advise | keys.Diff | keys.Report,
		Traits: keys.Unrepeated,
		Help: "save the result; the extension picks the format: .json, .html, .md, .prom, .csv, .txt or .bench for benchstat, " +
			"or .xml for JUnit; - is JSON on standard output",
		Type: in(ofPlan, outputs, func(p *Plan) *[]string { return &p.Output })}
	versionKey = &keys.Key{Name: "version", Commands: keys.FileOnly, Help: "the version of the scenario format: 1",
		Type: by(keys.Form{Schema: keys.Schema{"const": 1}}, checkVersion)}
)

var outputs = keys.ListOf(orDash(keys.Place))

// orDash lets "-" stand for a standard stream, and not for a file beside the scenario.
func orDash(path keys.Parser[string]) keys.Parser[string] {
	return keys.NewParser(keys.Place.Form, func(r keys.Reader, v keys.Value) (string, error) {
		if v.Text == "-" {
			return v.Text, nil
		}
		return path.Read(r, v)
	})
}

// optional is for a field that is nil unless its key is given.
func optional[T any](parser keys.Parser[T]) keys.Parser[*T] {
	return keys.Then(parser, func(_ keys.Reader, value T) (*T, error) { return &value, nil })
}

// listenAddress reads [HOST:]PORT. Without a host it is on loopback.
var listenAddress = keys.Scalar(func(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = "", text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errors.New("it takes a port up to 65535, or HOST:PORT, such as 9464 or 0.0.0.0:9464")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
})

func checkVersion(_ *options, v keys.Value) error {
	v.Expanded = true
	version, err := keys.Integer(1, 1<<30).Read(nil, v)
	if err == nil && version != 1 {
		err = fmt.Errorf("the scenario is of version %d, and this rpclab reads version 1", version)
	}
	return err
}
