// Package fleet runs one load as shards in several processes, on this machine or in a cluster.
//
// There is no agent and no daemon. A shard is the command "rpclab shard FILE", where FILE holds a
// scenario.Input as JSON. It reads orders on its standard input, answers on its standard output,
// and stops its load when that input ends.
package fleet

import (
	"context"
	"io"
)

// Link leads to one shard: it writes to its standard input, and reads its standard output.
// A shard writes nothing there before its first order, so a link may be made after it has started.
type Link interface {
	io.ReadWriter
	// Name says where the shard runs, such as "pod rpclab-x1-0 on node1".
	Name() string
	// Cause is called once the link has broken, and says why the shard ended.
	Cause(ctx context.Context) error
}

// Launcher starts shards somewhere.
type Launcher interface {
	// Launch starts n shards, and returns their links in order once all of them run. It tells step what it waits for.
	Launch(ctx context.Context, n int, step func(string)) ([]Link, error)
	// Close ends the shards and removes all that Launch made, even if that failed or its context has ended.
	Close() error
}
