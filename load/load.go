// Package load runs a load of HTTP or gRPC calls from a program or a test, and returns what it measured.
//
//	trial, err := load.Run(ctx, load.Config{
//		Client:   grpc.New(grpc.Options{URL: "grpc://localhost:50051/shop.Orders/Get", Data: `{"id": "7"}`}),
//		Rate:     5000,
//		Duration: 10 * time.Second,
//	})
//
// The rpclab command offers its loads through this package too, so the defaults, the counting, the warnings
// and the masking of credentials are the same. It keeps no state between runs and changes no setting of the
// process, so any number may go at once.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/spec"
	"rpclab/load/internal/client"
	"rpclab/result"
)

// Run connects, warms up, offers the load, and returns when its last call has ended.
//
// Calls that fail are no error: they are in the trial's Requests and Errors. See its Warnings too, which say
// when the generator and not the server was the limit. An error means that the Config is wrong, that the server
// cannot be reached, or that no call could ever succeed, as when it speaks another protocol.
//
// If ctx ends during the load, Run returns both the trial so far, marked as Interrupted, and the context's cause.
func Run(ctx context.Context, config Config) (_ *result.Trial, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("load: %w", generate.Ended(ctx, err))
		}
	}()
	plan, err := config.plan()
	if err != nil {
		return nil, err
	}
	g := NewGenerator(plan)
	defer g.Close()
	if err := g.Connect(ctx); err != nil {
		return nil, err
	}
	if _, err := (generate.Warmup{}).Run(ctx, g, &plan); err != nil {
		return nil, err
	}
	if _, err := g.Offer(ctx, generate.Window{Seed: plan.Seed}); err != nil {
		return nil, err
	}
	m, err := g.Record(ctx)
	if m == nil {
		return nil, generate.Ended(ctx, err)
	}
	trial := m.Trial
	trial.Target = trial.URL
	trial.Role = result.RoleRun
	trial.Round = 1
	if trial.Interrupted {
		return trial, context.Cause(ctx)
	}
	return trial, nil
}

// Client says what to call. [rpclab/load/http.New] and [rpclab/load/grpc.New] make one. It can serve many runs, even at once.
type Client = *client.Client

// Config is one load. Only Client is required, and a field that is zero has the command's default.
type Config struct {
	Client Client

	// Rate is in requests per second. It makes an open loop: calls fall due on a schedule whatever the server does,
	// and latency runs from the due time, which avoids coordinated omission.
	Rate float64
	// Poisson gives the Rate random arrivals, in place of even ones.
	Poisson bool
	// MaxInFlight is how many calls of a Rate may be under way before more have to wait. The default is 10,000.
	MaxInFlight int
	// Concurrency makes a closed loop, with that many calls in flight. It is 50 if there is no Rate either.
	Concurrency int

	// The load ends after Duration, or after Requests calls, whichever comes first. With neither it lasts 10 s.
	Duration time.Duration
	Requests int64
	// Warmup is how long to send the same load first, unmeasured.
	Warmup time.Duration
	// Timeout is a call's deadline, from its due time. The default is 10 s.
	Timeout time.Duration

	// Connections is their total. The default is 4 where calls share a connection, and else one for each call in flight.
	Connections int
	TLS         TLS
	// Seed is the source of Poisson arrivals and of the templates' random values. If it is 0, one is drawn.
	Seed uint64
}

// TLS is for a URL whose scheme has it, such as https or grpcs.
type TLS struct {
	// CACert is a PEM file of the certificates to trust, in place of the system's.
	CACert string
	// Cert and Key are the PEM files of a client certificate. Cert may hold both.
	Cert, Key string
	// ServerName is the name to ask for and verify, in place of the URL's.
	ServerName string
	SkipVerify bool
}

// The command's defaults and limits. A test compares the defaults with a scenario's.
const (
	defaultConcurrency = 50
	defaultMaxInFlight = 10_000
	defaultDuration    = 10 * time.Second
	defaultTimeout     = 10 * time.Second

	minRate     = 1e-6
	maxRate     = 10e6
	maxInFlight = 1_000_000
	maxRequests = 1e15
	maxDuration = 365 * 24 * time.Hour
)

// within takes 0 for a field that is not set.
func within[T ~int | ~int64 | ~float64](field string, value, lowest, highest T) error {
	if value == 0 || lowest <= value && value <= highest {
		return nil
	}
	return fmt.Errorf("load: Config.%s is %v, and must be from %v to %v", field, value, lowest, highest)
}

func (c *Config) check() error {
	switch {
	case c.Client == nil:
		return errors.New("load: Config.Client is missing: make one with New of package load/http or load/grpc")
	case c.Rate != 0 && c.Concurrency != 0:
		return errors.New("load: Config has both a Rate and a Concurrency: give one, or bound a Rate with MaxInFlight")
	case c.Rate == 0 && (c.Poisson || c.MaxInFlight != 0):
		return errors.New("load: Config.Poisson and MaxInFlight have no effect without a Rate")
	case c.TLS.Key != "" && c.TLS.Cert == "":
		return errors.New("load: Config.TLS.Key needs its Cert")
	case c.TLS.SkipVerify && c.TLS.CACert != "":
		return errors.New("load: Config.TLS.CACert has no effect with SkipVerify")
	}
	return errors.Join(
		within("Rate", c.Rate, minRate, maxRate),
		within("MaxInFlight", c.MaxInFlight, 1, maxInFlight),
		within("Concurrency", c.Concurrency, 1, maxInFlight),
		within("Connections", c.Connections, 1, maxInFlight),
		within("Requests", c.Requests, 1, maxRequests),
		// Below a microsecond it is a bare number, such as 10, that was meant for seconds.
		within("Duration", c.Duration, time.Microsecond, maxDuration),
		within("Warmup", c.Warmup, time.Microsecond, maxDuration),
		within("Timeout", c.Timeout, time.Microsecond, maxDuration),
	)
}

func (c *Config) plan() (generate.Plan, error) {
	if err := c.check(); err != nil {
		return generate.Plan{}, err
	}
	group, secrets, err := c.Client.Group()
	if err != nil {
		return generate.Plan{}, generate.Scrubber{Secrets: secrets}.Err(err)
	}
	if c.TLS != (TLS{}) && !group.Secure() {
		return generate.Plan{}, fmt.Errorf("Config.TLS has no effect on %s://: use %[1]ss://", group.Scheme)
	}
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	group.Calls[0].Timeout = timeout
	group.ConnectTimeout = min(max(timeout, 2*time.Second), 10*time.Second)
	group.Load = c.load()
	group.Connections = c.Connections
	group.CACert = c.TLS.CACert
	group.Cert = c.TLS.Cert
	group.Key = cmp.Or(c.TLS.Key, c.TLS.Cert)
	group.ServerName = c.TLS.ServerName
	group.SkipVerify = c.TLS.SkipVerify
	return generate.Plan{
		Groups:  []generate.Group{group},
		Secrets: secrets,
		Seed:    cmp.Or(c.Seed, rand.Uint64()),
		Cores:   generate.Cores{Workers: runtime.GOMAXPROCS(0), Guest: true},
		Warmup:  c.Warmup,
	}, nil
}

func (c *Config) load() spec.Load {
	length := cmp.Or(c.Duration, defaultDuration)
	if c.Duration == 0 && c.Requests > 0 {
		length = pace.Forever
	}
	load := spec.Load{
		Shape:       pace.Steady(cmp.Or(c.Rate, float64(c.Concurrency), defaultConcurrency), length),
		Open:        c.Rate > 0,
		Requests:    c.Requests,
		Arrival:     "even",
		MaxInFlight: cmp.Or(c.MaxInFlight, defaultMaxInFlight),
	}
	if c.Poisson {
		load.Arrival = "poisson"
	}
	return load
}
