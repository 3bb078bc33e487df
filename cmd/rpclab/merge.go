package main

import (
	"errors"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"rpclab/internal/lab"
	"rpclab/internal/scenario"
	"rpclab/internal/shardsum"
	"rpclab/internal/spec"
	"rpclab/result"
)

// reportMerged is report --merge.
func (a *app) reportMerged(command *cobra.Command, flags keyFlags, paths []string) error {
	plan, err := a.storedPlan(flags, paths)
	if err != nil {
		return err
	}
	var r *result.Result
	err = a.interruptible(func() (err error) {
		if r, err = a.mergeShards(paths); err != nil {
			return err
		}
		return price(r, plan)
	})
	if err != nil {
		return err
	}
	if plan.Pricing != nil {
		r.LaterCommands = append(r.LaterCommands, commandLine(command, paths))
	}
	return a.publishMerged(r, plan.Output)
}

// mergeShards adds up the shards' files, and judges the whole.
func (a *app) mergeShards(paths []string) (*result.Result, error) {
	files := make([]shardsum.File, len(paths))
	for i, path := range paths {
		name, read := a.textOf(path)
		if info, err := os.Stat(path); path == standardInput || err == nil && !info.Mode().IsRegular() { // a pipe gives its text only once
			read = sync.OnceValues(read)
		}
		files[i] = shardsum.File{Name: name, Read: read}
	}
	r, err := shardsum.Files(files, scenario.Incidental())
	if err == nil {
		err = lab.JudgeMerged(r)
	}
	if err != nil {
		return nil, &spec.Error{Err: err}
	}
	return r, nil
}

// publishMerged saves and prints a merged result, and returns why it is a failure, as a run would.
func (a *app) publishMerged(r *result.Result, outputs []string) error {
	publish := a.publish
	if len(r.Trials) == 0 {
		publish = a.save
	}
	if err := publish(r, outputs); err != nil {
		return err
	}
	if !r.Complete {
		return errors.New("the result is incomplete. " + r.Warnings[0].Message)
	}
	return shortfall(r)
}
