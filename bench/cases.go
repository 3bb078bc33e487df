//go:build linux

package main

import (
	"slices"
	"time"
)

// benchCase is one load, the generators that offer it, and what rpclab should achieve.
type benchCase struct {
	name, title string
	load        load
	entrants    []entrant
	reference   string     // the label of the entrant that ratios are taken to
	orCheaper   string     // the label of another that takes its place if it is cheaper
	compared    quantity   // what the ratios are of
	columns     []quantity // nil for the usual ones
	goals       []goal
	maxRounds   int // for a slow case whose value hardly varies; 0 for no limit
}

// load is what every generator in a case is told to offer.
type load struct {
	protocol    protocol
	size        int // bytes of text in a request, and in its echo; 0 if they vary
	inFlight    int // in a closed loop
	rate        int // requests a second, in an open loop
	connections int // for HTTP/2 and Redis; HTTP/1.1 has one per call in flight

	// For HTTP/1.1.
	reconnects bool   // each request asks the server to close its connection
	path       string // uploadPath or downloadPath, where the text goes one way only; else empty

	// With users, inFlight is their number, and they share connections if that is not 0.
	users bool
	think time.Duration

	// For gRPC.
	templated bool // two fields differ in each call
	checked   bool // rpclab checks a third field's value in each response
	streamed  bool // a request is a message on a bidirectional stream
	feedRows  int
}

type protocol int

const (
	grpcPlain protocol = iota
	grpcTLS
	h2c
	httpTLS     // with full handshakes
	httpResumed // with resumed ones
	httpPlain
	protocolCount // of those that the benchmark's own server speaks

	redis
)

func (p protocol) isGRPC() bool { return p == grpcPlain || p == grpcTLS }
func (p protocol) isTLS() bool  { return p == grpcTLS || p == httpTLS || p == httpResumed }

var (
	grpcBusy = load{protocol: grpcPlain, size: 5, inFlight: 64, connections: 4}
	httpBusy = load{protocol: httpPlain, size: 5, inFlight: 64}

	longRun   = rpclab.with("10 times as long", func(j *job) { j.duration *= 10 })
	streaming = rpclab.with("messages on streams", func(j *job) { j.streamed = true })
	smallFeed = rpclab.with("250,000 rows", func(j *job) { j.feedRows = 250_000 })
	largeFeed = rpclab.with("1,000,000 rows", func(j *job) { j.feedRows = 1_000_000 })

	closingItself = rpclab.with("closing each itself", func(j *job) { j.closesItself = true })
	// By default Go's TLS also makes a post-quantum key for each handshake, whether or not the server takes it.
	offeringX25519 = rpclab.with("offering X25519 alone", func(j *job) { j.env = []string{"GODEBUG=tlsmlkem=0"} })

	smallPeak   = goal{of: peakMemory, maximum: 25, everyRound: true}
	pacingGoals = []goal{
		{of: medianGap, minimum: 150, maximum: 250},
		{of: dueSurplus, everyRound: true},
	}
	memoryGoals = []goal{
		{of: peakMemory, entrant: longRun.label(), maximum: smallPeak.maximum, everyRound: true},
		{of: peakMemory, entrant: longRun.label(), relative: true, maximum: 1.15},
	}
)

// cheaperThan bounds rpclab's CPU for a request, as a multiple of the reference's.
func cheaperThan(ratio float64) goal { return goal{of: cpuPerRequest, relative: true, maximum: ratio} }

var cases = slices.Concat(plainCases, redisCases, userCases, viewCases)

var plainCases = []benchCase{
	{
		name: "grpc", title: "gRPC, 64 in flight on 4 connections", load: grpcBusy,
		entrants: []entrant{rpclab, h2load, ghz}, reference: h2load.name, compared: cpuPerRequest,
		goals: []goal{cheaperThan(0.5), smallPeak},
	},
	{
		name: "grpc-checked", title: "gRPC with two templated fields and a check on a field, beside h2load's constant call",
		load:     load{protocol: grpcPlain, size: 5, inFlight: 64, connections: 4, templated: true, checked: true},
		entrants: []entrant{rpclab, h2load}, reference: h2load.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1)},
	},
	{
		name: "h2c", title: "HTTP/2 in clear text, 64 in flight on 4 connections",
		load:     load{protocol: h2c, size: 5, inFlight: 64, connections: 4},
		entrants: []entrant{rpclab, h2load, oha}, reference: h2load.name, compared: cpuPerRequest, goals: []goal{cheaperThan(0.7)},
	},
	{
		name: "http", title: "HTTP/1.1, 64 connections", load: httpBusy,
		entrants: []entrant{rpclab, wrk, oha, fortio, vegeta, hey}, reference: wrk.name, compared: cpuPerRequest,
		goals: []goal{cheaperThan(0.87), smallPeak},
	},
	{
		name: "connect", title: "HTTP/1.1 with a new connection for each request, 64 in flight",
		load:     load{protocol: httpPlain, size: 5, inFlight: 64, reconnects: true},
		entrants: []entrant{rpclab, closingItself, wrk, oha, fortio}, reference: wrk.name, compared: cpuPerRequest,
		goals: []goal{cheaperThan(1), {of: cpuPerRequest, entrant: closingItself.label(), relative: true, maximum: 1}},
	},
	handshakeCase("connect-tls", "A full TLS handshake for each request", httpTLS),
	handshakeCase("connect-resumed", "A resumed TLS handshake for each request", httpResumed),
	largeBodyCase("http-download", "HTTP/1.1 responses of 1 MB", downloadPath),
	largeBodyCase("http-upload", "HTTP/1.1 request bodies of 1 MB", uploadPath),
	{
		name: "grpc-rate", title: "gRPC at an even 5,000 a second",
		load:     load{protocol: grpcPlain, size: 5, rate: 5000, connections: 4},
		entrants: []entrant{rpclab, h2load, ghz}, reference: ghz.name, compared: cpuPerRequest, goals: pacingGoals,
	},
	{
		name: "http-rate", title: "HTTP/1.1 at an even 5,000 a second",
		load:     load{protocol: httpPlain, size: 5, rate: 5000},
		entrants: []entrant{rpclab, vegeta, hey, oha, fortio}, reference: vegeta.name, compared: cpuPerRequest,
		goals: append([]goal{cheaperThan(1)}, pacingGoals...),
	},
	{
		name: "grpc-tls", title: "gRPC over TLS, 64 in flight on 4 connections",
		load:     load{protocol: grpcTLS, size: 5, inFlight: 64, connections: 4},
		entrants: []entrant{rpclab, h2load, ghz}, reference: h2load.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1)},
	},
	{
		name: "grpc-large", title: "gRPC with 100 KB messages, 64 in flight on 4 connections",
		load:     load{protocol: grpcPlain, size: 100_000, inFlight: 64, connections: 4},
		entrants: []entrant{rpclab, h2load, ghz}, reference: h2load.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1)},
	},
	{
		name: "grpc-single", title: "gRPC, one in flight",
		load:     load{protocol: grpcPlain, size: 5, inFlight: 1, connections: 1},
		entrants: []entrant{rpclab, h2load, ghz}, reference: h2load.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1.15)},
	},
	{
		name: "grpc-templated", title: "gRPC with two templated fields, 64 in flight on 4 connections",
		load:     load{protocol: grpcPlain, size: 5, inFlight: 64, connections: 4, templated: true},
		entrants: []entrant{rpclab, ghz}, reference: ghz.name, compared: cpuPerRequest,
		goals: []goal{cheaperThan(1.0 / 3)},
	},
	{
		name: "grpc-stream", title: "A streamed gRPC message against a unary call", load: grpcBusy,
		entrants: []entrant{streaming, rpclab}, reference: rpclab.name, compared: cpuPerRequest,
		goals: []goal{{of: cpuPerRequest, entrant: streaming.label(), relative: true, maximum: 1.0}},
	},
	{
		name: "feed", title: "Loading a CSV feed, and one four times as large", load: grpcBusy,
		entrants: []entrant{smallFeed, largeFeed}, reference: smallFeed.label(), compared: cpuInAll,
		columns: []quantity{cpuInAll, peakMemory},
		goals: []goal{
			{of: cpuInAll, entrant: largeFeed.label(), relative: true, maximum: 4},
			{of: peakMemory, entrant: largeFeed.label(), relative: true, maximum: 4},
		},
	},
	{
		name: "grpc-memory", title: "Memory of a long gRPC run", load: grpcBusy, maxRounds: 3,
		entrants: []entrant{rpclab, longRun}, reference: rpclab.name, compared: peakMemory, goals: memoryGoals,
	},
	{
		name: "http-memory", title: "Memory of a long HTTP/1.1 run", load: httpBusy, maxRounds: 3,
		entrants: []entrant{rpclab, longRun}, reference: rpclab.name, compared: peakMemory, goals: memoryGoals,
	},
}

// handshakeCase has 8 in flight, since oha keeps 8 tickets, and with more resumes less often than the others.
func handshakeCase(name, title string, p protocol) benchCase {
	return benchCase{
		name: name, title: title + ", 8 in flight", load: load{protocol: p, size: 5, inFlight: 8, reconnects: true},
		entrants: []entrant{rpclab, offeringX25519, wrk, oha}, reference: wrk.name, orCheaper: oha.name, compared: cpuPerRequest,
		columns: []quantity{cpuPerRequest, throughput, serverBusy, resumedShare}, goals: []goal{cheaperThan(1.1)},
	}
}

func largeBodyCase(name, title, path string) benchCase {
	return benchCase{
		name: name, title: title + ", 16 connections", load: load{protocol: httpPlain, size: largeBody, inFlight: 16, path: path},
		entrants: []entrant{rpclab, wrk, oha}, reference: wrk.name, compared: cpuPerRequest, goals: []goal{cheaperThan(1)},
	}
}

// withBaseline returns the case with the baseline beside each of rpclab's entrants.
func (c benchCase) withBaseline() benchCase {
	var entrants []entrant
	for _, e := range c.entrants {
		entrants = append(entrants, e)
		if e.name == rpclab.name {
			entrants = append(entrants, e.asBaseline())
		}
	}
	c.entrants = entrants
	return c
}

func caseNames() (names []string) {
	for _, c := range cases {
		names = append(names, c.name)
	}
	for _, c := range ownCases {
		names = append(names, c.name)
	}
	return names
}
