// Package daemon runs the programs that a stack needs beside it, such as Redis, for as long as it is served.
package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/recipe"
	"rpclab/internal/deploy/process"
)

type Group struct {
	cancel  context.CancelCauseFunc
	cleanup []func()
}

// NewGroup also returns a context that ends when any of the programs does. Its cause says how.
func NewGroup(ctx context.Context) (*Group, context.Context) {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Group{cancel: cancel}, ctx
}

// Defer has [Group.Stop] call step, before those that were deferred earlier.
func (g *Group) Defer(step func()) { g.cleanup = append(g.cleanup, step) }

// Start returns once the program has logged that it listens, since an open port may be a stranger's.
func (g *Group) Start(ctx context.Context, spec process.Spec) error {
	started, err := process.Start(spec)
	if err != nil {
		return err
	}
	g.Defer(started.Stop)
	started.RaiseFileLimit()
	if err := started.Await(ctx, started.CheckLogged); err != nil {
		return err
	}
	go func() {
		<-started.Exited()
		g.cancel(started.ExitError())
	}()
	return nil
}

// StartWith starts a tool in an empty folder, with a configuration of these lines. flags precede the name of that file.
func (g *Group) StartWith(ctx context.Context, tool recipe.Tool, readySign string, configuration []string, flags ...string) error {
	found, err := tool.Find()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "rpclab-"+tool.Name)
	if err != nil {
		return err
	}
	remove := func() { _ = os.RemoveAll(dir) }
	g.Defer(remove)
	defer remove() // already, in case rpclab is killed; Windows refuses until the program ends

	const file = "rpclab.conf"
	if err := os.WriteFile(filepath.Join(dir, file), []byte(strings.Join(configuration, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	command := slices.Concat([]string{found.Path}, flags, []string{file})
	return g.Start(ctx, process.Spec{Name: tool.Name, Command: command, Dir: dir, Sought: readySign})
}

func (g *Group) Stop() {
	g.cancel(nil)
	for _, step := range slices.Backward(g.cleanup) {
		step()
	}
}

// WithPort puts a free port in place of port 0, which another program cannot be given.
func WithPort(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || port != "0" {
		return address, err
	}
	free, err := process.FreePort()
	return net.JoinHostPort(host, strconv.Itoa(free)), err
}

const (
	connectionsPerCore = 10 // calls past that many wait for one
	redisTimeout       = 5 * time.Second
)

type Redis struct{ *redis.Pool }

// Redis starts a server that stores nothing on disk, with any further lines of configuration.
func (g *Group) Redis(ctx context.Context, more ...string) (Redis, error) {
	port, err := process.FreePort()
	if err != nil {
		return Redis{}, err
	}
	configuration := append([]string{"bind 127.0.0.1", fmt.Sprint("port ", port), `save ""`, "appendonly no"}, more...)
	if err := g.StartWith(ctx, catalog.Redis, "Ready to accept connections", configuration); err != nil {
		return Redis{}, err
	}
	size := connectionsPerCore * runtime.GOMAXPROCS(0)
	pool := &redis.Pool{MaxIdle: size, MaxActive: size, Wait: true, Dial: func() (redis.Conn, error) {
		return redis.Dial("tcp", fmt.Sprint("127.0.0.1:", port), redis.DialReadTimeout(redisTimeout), redis.DialWriteTimeout(redisTimeout))
	}}
	g.Defer(func() { pool.Close() })
	return Redis{pool}, nil
}

// Do sends one command. ctx bounds only the wait for a connection.
func (r Redis) Do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := r.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}

// StoreResponse is one SET with an expiry. A call has one key, so that Redis does not grow.
func (r Redis) StoreResponse(ctx context.Context, call string, response []byte) error {
	const expirySeconds = 60
	_, err := r.Do(ctx, "SET", call, response, "EX", expirySeconds)
	return err
}
