package imported

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"

	"rpclab/internal/base/jsonsize"
	"rpclab/internal/base/secret"
	"rpclab/result"
)

const (
	statusOK      = "OK"
	statusTimeout = "DeadlineExceeded"
	statusUnsent  = "Unsent" // only rpclab ghz has it

	maxErrorTexts = 32
	maxCalls      = 1 << 50
)

// ghzReport is what is read of ghz's runner.Report.
type ghzReport struct {
	Name, EndReason string
	Date            moment // of the end
	Options         ghzOptions
	Tags            map[string]string

	// Count, RPS and Average include the calls that failed.
	Count                            int64
	RPS                              float64
	Total, Average, Fastest, Slowest time.Duration

	ErrorDistribution, StatusCodeDistribution map[string]int64
	LatencyDistribution                       []struct {
		Percentage int
		Latency    time.Duration
	}
	Details []ghzCall
}

type ghzOptions struct {
	Call, Host                               string
	Insecure, Async                          bool
	RPS, Concurrency, Connections, SkipFirst uint32
	Total                                    int64
	Duration, Timeout                        time.Duration
	LoadSchedule                             string `json:"load-schedule"`
	ConcurrencySchedule                      string `json:"concurrency-schedule"`
	CountErrors                              bool   `json:"count-errors"`
	// These are read only to keep what they hold out of the other texts.
	Data     json.RawMessage
	Metadata any
}

// fromGhz reads one report or several in a row. Those of one name and load are rounds of one target.
func fromGhz(file string, text []byte) (*result.Result, error) {
	if err := jsonsize.Check[ghzReport](text); err != nil {
		return nil, fmt.Errorf("it is ghz's JSON, but damaged: %w", err)
	}
	c := newCollection(result.FromGhz, file)
	type run struct {
		name, url string
		load      result.Load
	}
	targets, uses := map[run]string{}, map[string]int{}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var g ghzReport
		switch err := decoder.Decode(&g); {
		case errors.Is(err, io.EOF):
			return c.Result, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, fmt.Errorf("it is truncated: ghz's JSON breaks off after %d bytes; copy it again, or measure again", len(text))
		case err != nil:
			return nil, fmt.Errorf("it is ghz's JSON, but damaged: %w", err)
		}
		t, err := g.trial()
		if err != nil {
			return nil, fmt.Errorf("it is ghz's JSON, but %w", err)
		}
		key := run{t.Target, t.URL, t.Load}
		if targets[key] == "" {
			uses[t.Target]++
			if uses[t.Target] > 1 {
				t.Target += fmt.Sprintf(" (%d)", uses[t.Target])
			}
			targets[key] = t.Target
		}
		t.Target = targets[key]
		c.Complete = c.Complete && !t.Interrupted
		if err := c.add(*t); err != nil {
			return nil, err
		}
		if len(targets) == 1 {
			c.Scenario = map[string]any{"url": t.URL}
		}
	}
}

func (g *ghzReport) trial() (*result.Trial, error) {
	o := &g.Options
	secrets := g.Options.secrets()
	t := &result.Trial{
		Target: secrets.Scrub(cmp.Or(g.Name, o.Call, "ghz")), Protocol: "gRPC", Load: o.load(), Settings: map[string]string{},
		DurationS: g.Total.Seconds(), ElapsedS: g.Total.Seconds(), Interrupted: g.EndReason == "cancel",
	}
	if o.Host != "" {
		scheme := "grpcs://"
		if o.Insecure {
			scheme = "grpc://"
		}
		t.URL = secrets.Scrub(secret.URL(scheme + o.Host + "/" + o.Call))
	}
	if g.Date.Year() > 1000 {
		t.StartedAt = g.Date.Add(-g.Total).UTC()
	}
	for key, value := range g.Tags {
		if !secret.Named(key) {
			t.Settings[key] = secrets.Scrub(secret.Argument(value))
		}
	}
	if err := g.count(t); err != nil {
		return nil, err
	}
	t.Errors = commonErrors(g.ErrorDistribution, secrets)
	g.time(t)
	g.caveats(t)
	return t, nil
}

func (g *ghzReport) count(t *result.Trial) error {
	n := &t.Requests
	t.Statuses = map[string]int64{}
	for name, calls := range g.StatusCodeDistribution {
		switch {
		case calls < 0 || calls > maxCalls || n.Due() > maxCalls:
			return errors.New("damaged: a status has a count that no run could reach")
		case name == statusUnsent:
			n.Unsent = calls
		default:
			n.Sent += calls
			t.Statuses[statusName(name)] += calls
		}
	}
	n.OK = g.StatusCodeDistribution[statusOK]
	n.Failed = n.Sent - n.OK
	switch {
	case n.Due() != g.Count:
		return fmt.Errorf("damaged: its count is %d, and its statusCodeDistribution adds up to %d", g.Count, n.Due())
	case n.Due() == 0:
		return errors.New("it holds no call")
	case g.Total <= 0 || g.RPS < 0 || g.RPS > largest || min(g.Average, g.Fastest, g.Slowest) < 0:
		return errors.New("damaged: it has no total time, or a time or a rate that no run could have")
	case n.Sent > 0:
		t.RPS = cmp.Or(g.RPS, float64(n.Sent)/g.Total.Seconds()) * (float64(n.OK) / float64(n.Sent))
	}
	return nil
}

// statusName returns gRPC's own name for one of grpc-go's.
func statusName(name string) string {
	for number, ours := range code.Code_name {
		if codes.Code(number).String() == name {
			return ours
		}
	}
	return code.Code_UNKNOWN.String()
}

// commonErrors keeps the commonest texts, and counts the rest together.
func commonErrors(counts map[string]int64, secrets secret.Set) map[string]int64 {
	kept := map[string]int64{}
	for _, text := range result.CommonestFirst(counts) {
		shown := result.OtherErrors
		if len(kept) < maxErrorTexts {
			shown = secret.Argument(secrets.Scrub(text))
		}
		if n := counts[text]; n > 0 && n <= maxCalls {
			kept[shown] += n
		}
	}
	return kept
}

func (o *ghzOptions) secrets() (set secret.Set) {
	all, several := o.Metadata.([]any)
	if !several {
		all = []any{o.Metadata}
	}
	for _, each := range all {
		metadata, _ := each.(map[string]any)
		for name, value := range metadata {
			set.AddHeader(strings.ToLower(name), fmt.Sprint(value))
		}
	}
	set.AddNamed(string(o.Data))
	return set
}

func (o *ghzOptions) scheduled() bool {
	return cmp.Or(o.LoadSchedule, "const") != "const" || cmp.Or(o.ConcurrencySchedule, "const") != "const"
}

// load is empty where no one level describes it.
func (o *ghzOptions) load() (l result.Load) {
	switch {
	case o.scheduled(), o.RPS == 0 && (o.Async || o.Concurrency == 0):
		return l
	case o.RPS == 0:
		l = result.Load{Model: result.ClosedLoop, Concurrency: int(o.Concurrency)}
	default:
		l = result.Load{Model: result.OpenLoop, Rate: float64(o.RPS), Arrival: "even"}
		if !o.Async {
			l.MaxInFlight = int(o.Concurrency)
		}
	}
	l.Connections = int(max(o.Connections, 1))
	l.TimeoutS = max(o.Timeout, 0).Seconds()
	l.DurationS = max(o.Duration, 0).Seconds()
	if o.Total > 0 && o.Total < 1<<31-1 { // a timed run has that total
		l.Requests = o.Total
	}
	return l
}

// caveats says where this run's metrics mean something else than ours would.
func (g *ghzReport) caveats(t *result.Trial) {
	warn := func(when bool, text string) {
		if when {
			t.Warn(result.Imported, "%s", text)
		}
	}
	o, n := &g.Options, t.Requests
	summary := t.Histograms.Latency.IsZero() && n.OK > 0
	warn(o.RPS > 0 || cmp.Or(o.LoadSchedule, "const") != "const",
		"ghz times a call from its send, so at a set rate its latency leaves out any wait to be sent. "+
			"rpclab counts that wait, in rpclab ghz too.")
	warn(o.scheduled(), "The load followed a schedule, and these metrics cover all of its levels together.")
	warn(n.Failed > 0, "ghz's own rate and average count the calls that failed. "+
		"Here the rate leaves them out, and the latency keeps only those that timed out.")
	warn(n.Failed > 0 && g.EndReason == "timeout" && n.Failed <= int64(o.Concurrency),
		"ghz fails the calls in flight when a timed run ends, so these failures may be its own. --duration-stop wait avoids that.")
	warn(o.SkipFirst > 0, "ghz leaves skipped calls out of its count but not out of its time, so its throughput may be too low.")
	warn(summary && n.Loss() > 0 && o.CountErrors,
		"Latency is absent: with --count-errors ghz's values include failures, and the file lacks the details to part them.")
	warn(summary && n.Loss() > 0 && !o.CountErrors,
		"The file lacks the details of some calls, so the mean is absent, and the percentiles leave out any call that timed out.")
	warn(summary && len(g.Details) > 0 && int64(len(g.Details)) < g.Count,
		"The details are cut short. ghz keeps a million, and takes its percentiles from those alone.")
	warn(summary && int64(len(g.Details)) >= g.Count, "The details disagree with the counts, so only ghz's summary is used.")
}
