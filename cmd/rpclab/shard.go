package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/lab"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

func (a *app) shardCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "shard FILE",
		Short:  "Offer a share of another rpclab's load, by the orders on standard input",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			server := &fleet.Server{Version: tool().Version, Open: a.openShard}
			return server.Serve(command.Context(), args[0], a.stdin, a.stdout)
		},
	}
}

// openShard gives the scenario no standard input, as that has the orders.
func (a *app) openShard(in scenario.Input, share pace.Share) (_ fleet.Handler, err error) {
	if in.Executable, err = os.Executable(); err != nil {
		return nil, err
	}
	s, err := scenario.New(in)
	if err != nil {
		return nil, err
	}
	a.secrets = s.Secrets()
	handle, err := (&lab.Lab{Scenario: s, Drivers: drivers, Tool: tool()}).Follow(share)
	if err != nil {
		return nil, a.scrubbed(err)
	}
	return func(ctx context.Context, order json.RawMessage, progress func(any)) (any, error) {
		answer, err := handle(ctx, order, progress)
		return answer, a.scrubbed(err)
	}, nil
}

// scrubbed returns err without the scenario's credentials. It keeps only whether the input was at fault.
func (a *app) scrubbed(err error) error {
	if err == nil {
		return nil
	}
	clean := errors.New(a.secrets.Scrub(err.Error()))
	if errors.As(err, new(*spec.Error)) {
		return &spec.Error{Err: clean}
	}
	return clean
}
