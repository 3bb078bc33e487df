//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	redigo "github.com/gomodule/redigo/redis"

	"rpclab/internal/deploy/process"
)

const (
	redisProgram = "redis-server"
	redisKey     = "greeting"
)

var redisBenchmark = entrant{name: "redis-benchmark", install: "apt install redis-tools", args: redisBenchmarkArgs, untimed: true}

var redisCases = []benchCase{
	{
		name: "redis", title: "Redis GET, 64 connections", load: load{protocol: redis, size: 5, inFlight: 64, connections: 64},
		entrants: []entrant{rpclab, redisBenchmark}, reference: redisBenchmark.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1)},
	},
	{
		name: "redis-pipeline", title: "Redis GET in pipelines of 16, 64 connections",
		load:     load{protocol: redis, size: 5, inFlight: 64 * 16, connections: 64},
		entrants: []entrant{rpclab, redisBenchmark}, reference: redisBenchmark.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1)},
	},
}

func (j job) pipeline() int { return j.inFlight / j.connections }

func rpclabRedisArgs(j job) []string {
	args := append(words("run redis://%s --connections %d", j.address, j.connections), "-d", "GET "+redisKey)
	if j.pipeline() > 1 {
		return append(args, words("--pipeline %d", j.pipeline())...)
	}
	return args
}

// redisBenchmarkArgs asks for about as many requests as one core answers in the job's duration, since it takes no time limit.
func redisBenchmarkArgs(j job) []string {
	perSecond := 100_000
	if j.pipeline() > 1 {
		perSecond = 1_000_000
	}
	host, port, _ := net.SplitHostPort(j.address) // the rig made it
	return words("-h %s -p %s -q -c %d -P %d -n %d GET %s", host, port, j.connections, j.pipeline(), perSecond*j.seconds(), redisKey)
}

// redisServer serves one run, so its statistics are that run's.
type redisServer struct {
	*process.Process
	address string
	size    int // of the value at redisKey
}

func startRedis(ctx context.Context, cpu int, dir string, size int) (*redisServer, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	started, err := process.Start(process.Spec{
		Name: redisProgram, Dir: dir, CPUs: []int{cpu},
		Command: []string{redisProgram, "--bind", "127.0.0.1", "--port", fmt.Sprint(port), "--save", ""},
	})
	if err != nil {
		return nil, err
	}
	s := &redisServer{started, fmt.Sprint("127.0.0.1:", port), size}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = s.Await(ctx, func(ctx context.Context) error {
		_, err := s.do(ctx, "SET", redisKey, textOf(size))
		return err
	})
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *redisServer) do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := redigo.DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return redigo.DoContext(conn, ctx, command, args...)
}

// takeTally counts the GETs, and a value's bytes for each that found its key.
func (s *redisServer) takeTally(ctx context.Context) (tally, error) {
	info, err := redigo.String(s.do(ctx, "INFO", "all"))
	if err != nil {
		return tally{}, err
	}
	return tally{
		Requests:  int64(numberAfter(info, "cmdstat_get:calls=")),
		TextBytes: int64(numberAfter(info, "keyspace_hits:")) * int64(s.size),
		CPU:       time.Duration(1e9 * (numberAfter(info, "used_cpu_user:") + numberAfter(info, "used_cpu_sys:"))),
	}, nil
}

// numberAfter is 0 if no line has the prefix, as for a command that was never called.
func numberAfter(info, prefix string) float64 {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(prefix) + `([0-9.]+)`).FindStringSubmatch(info)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(match[1], 64)
	return number
}
