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
	"context"
	"fmt"

	"rpclab/internal/generate"
	"rpclab/result"
)

// Run connects, warms up, offers the load, and returns when its last call has ended.
//
// Calls that fail are no error: they are in the trial's Requests and Errors. See its Warnings too, which say
// when the generator and not the server was the limit. An error means that the Config is wrong, that the server
// cannot be reached, or that no call could ever succeed, as when it speaks another protocol.
//
// If ctx ends during the load, Run returns both the trial so far, marked as Interrupted, and the context's cause.
func Run(ctx context.Context, config Config) (*result.Trial, error) {
	trial, err := run(ctx, &config)
	if err != nil {
		err = fmt.Errorf("load: %w", generate.Ended(ctx, err))
	}
	return trial, err
}

func run(ctx context.Context, config *Config) (*result.Trial, error) {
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
