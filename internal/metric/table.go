package metric

import "rpclab/result"

//go:generate go test -run TestTheManualListsEveryMetric -update

// table is every metric. After changing it, run go generate to write the manual's list.
var table = []*Metric{
	// Held connections.
	{
		Name:    "held",
		Label:   "connections held",
		Help:    "The share of the connections that were held to the end.",
		Unit:    Percent,
		Better:  Higher,
		Scope:   PerTarget,
		Traits:  ofHeld | CountsFailedSetups | CountsDrops,
		Example: "99.9%",
		measure: shareOfAsked(heldToEnd),
	},
	{
		Name:    "dropped",
		Label:   "connections dropped",
		Help:    "Held connections that the server ended, as a share or a number.",
		Unit:    Percent,
		Scope:   PerTarget,
		Traits:  ofHeld | CountsDrops,
		measure: shareOfAsked(drops),
		count:   numberOf(drops),
	},
	{
		Name:    "setup_errors",
		Label:   "failed set-ups",
		Help:    "Connections to hold that did not open, as a share or a number.",
		Unit:    Percent,
		Scope:   PerTarget,
		Traits:  ofHeld | OfSetup | CountsFailedSetups,
		measure: shareOfAsked(failedSetups),
		count:   numberOf(failedSetups),
	},
	{
		Name:      "rss_per_connection",
		Label:     "memory per connection",
		Heading:   "server memory per conn.",
		Help:      "The growth of the server's memory for each held connection.",
		Unit:      Bytes,
		Scope:     PerTarget,
		Traits:    ofHeld | NeedsServer | InSummary,
		Example:   "20KB",
		Shown:     HeldTable,
		Compared:  IfHeld,
		Headline:  2,
		Benchstat: "rss-B/conn",
		measure:   whenHeld(serverMemoryEach),
	},
	{
		Name:    "rss_per_further_connection",
		Label:   "memory per further connection",
		Heading: "each further conn.",
		Help:    "The same over the last three quarters of them, which leaves out what the server spends only once.",
		Unit:    Bytes,
		Scope:   PerTarget,
		Traits:  ofHeld | NeedsServer | InSummary,
		Example: "20KB",
		Shown:   HeldTable,
		measure: perFurtherConnection(residentGrowth),
	},
	{
		Name:    "reserved_per_connection",
		Label:   "address space per connection",
		Heading: "reserved per conn.",
		Help:    "The writable address space that each of those added to the server, whether or not it was touched.",
		Unit:    Bytes,
		Scope:   PerTarget,
		Traits:  ofHeld | NeedsServer | InSummary,
		Example: "2MB",
		Shown:   HeldTable,
		measure: perFurtherConnection(reservedGrowth),
	},
	{
		Name:    "generator_rss_per_connection",
		Label:   "generator memory per connection",
		Heading: "generator memory per conn.",
		Help:    "The growth of the generator's memory for each held connection.",
		Unit:    Bytes,
		Scope:   PerTarget,
		Traits:  ofHeld | InSummary,
		Example: "20KB",
		Shown:   HeldTable,
		measure: whenHeld(generatorMemoryEach),
	},
	{
		Name:      "setup_rate",
		Label:     "set-up rate",
		Heading:   "set-up conn/s",
		Help:      "Held connections opened in a second.",
		Unit:      PerSecond,
		Better:    Higher,
		Scope:     PerTarget,
		Traits:    ofHeld | OfSetup | InSummary,
		Shown:     HeldTable,
		Benchstat: "conn/s",
		measure:   whenHeld(setupRate),
	},
	setup.row("50", Metric{Shown: HeldTable}),
	setup.row("99", Metric{
		Shown:     HeldTable,
		Compared:  IfHeld,
		Headline:  3,
		Benchstat: "setup-p99-ns",
	}),
	{
		Name:      "not_held",
		Label:     "connections lost",
		Unit:      Percent,
		Scope:     PerTarget,
		Traits:    ofHeld | ReportOnly,
		Benchstat: "lost/conn",
		measure:   shareOfAsked(notHeldToEnd),
	},

	// Calls.
	{
		Name:       "rps",
		Label:      "throughput",
		Heading:    "req/s",
		Help:       "Successes a second.",
		Unit:       PerSecond,
		Better:     Higher,
		Traits:     InSummary,
		Shown:      TargetTable | CallTable,
		Compared:   IfCalls,
		Headline:   4,
		CSV:        "rps",
		Prometheus: Family{Name: "throughput_requests_per_second", Help: "Successes a second, over the finished trials."},
		Benchstat:  "req/s",
		measure:    throughput,
	},
	{
		Name:    "rps_variation",
		Label:   "variation",
		Heading: "variation",
		Unit:    Percent,
		Scope:   PerTarget,
		Traits:  ReportOnly | InSummary,
		Shown:   TargetTable,
		measure: variation,
	},
	{
		Name:    "min",
		Label:   "minimum latency",
		Help:    "The least latency.",
		Unit:    Milliseconds,
		Traits:  OfDueCalls | Percentile | Pooled,
		CSV:     "latency_min_ms",
		measure: at(0, dueLatency),
		observe: at(0, timedLatency),
	},
	{
		Name:       "mean",
		Label:      "time per operation",
		Heading:    "mean",
		Help:       "Mean latency, or a Go benchmark's time for an operation.",
		Unit:       Milliseconds,
		Traits:     OfDueCalls | Pooled,
		Bottleneck: result.LimitLatency,
		Compared:   IfBenchmark,
		Headline:   15,
		CSV:        "latency_mean_ms",
		Prometheus: Family{
			Name: "latency_mean_seconds",
			Help: "Mean latency over the finished trials, or a Go benchmark's time for an operation.",
		},
		Benchstat: "ns/op",
		measure:   dueMean,
		observe:   timedMean,
	},
	latency.row("50", Metric{
		Shown:     TargetTable | CallTable,
		Compared:  IfCalls,
		CSV:       "latency_p50_ms",
		Benchstat: "p50-ns",
	}),
	latency.row("90", Metric{CSV: "latency_p90_ms", Benchstat: "p90-ns"}),
	latency.row("95", Metric{CSV: "latency_p95_ms", Benchstat: "p95-ns"}),
	latency.row("99", Metric{
		Shown:     TargetTable | CallTable,
		Compared:  IfCalls,
		Headline:  6,
		CSV:       "latency_p99_ms",
		Benchstat: "p99-ns",
	}),
	latency.row("999", Metric{CSV: "latency_p999_ms", Benchstat: "p999-ns"}),
	latency.row("100", Metric{Name: "max", Label: "maximum latency", Heading: "max", Help: "The greatest latency.", CSV: "latency_max_ms"}),
	success.row("99", Metric{}),
	service.row("50", Metric{CSV: "service_p50_ms"}),
	service.row("99", Metric{CSV: "service_p99_ms"}),

	// Streams.
	{
		Name:      "messages_per_s",
		Label:     "message rate",
		Heading:   "msg/s",
		Help:      "Messages received in a second or, where only the client streams, those sent.",
		Unit:      PerSecond,
		Better:    Higher,
		Traits:    OfMessages | InSummary,
		Shown:     StreamTable,
		Compared:  IfStreams,
		Headline:  5,
		Benchstat: "msg/s",
		measure:   messageRate,
	},
	{
		Name:    "messages_sent_per_s",
		Label:   "messages sent",
		Unit:    PerSecond,
		Better:  Higher,
		Traits:  ReportOnly,
		CSV:     "messages_sent_per_s",
		measure: ofStream(func(s *result.Stream) float64 { return s.SentPerS }),
	},
	{
		Name:    "messages_received_per_s",
		Label:   "messages received",
		Unit:    PerSecond,
		Better:  Higher,
		Traits:  ReportOnly,
		CSV:     "messages_received_per_s",
		measure: ofStream(func(s *result.Stream) float64 { return s.ReceivedPerS }),
	},
	firstMessage.row("99", Metric{
		Shown:     StreamTable,
		Compared:  IfStreams,
		CSV:       "first_message_p99_ms",
		Benchstat: "first-msg-p99-ns",
	}),
	gap.row("99", Metric{Shown: StreamTable}),
	roundTrip.row("50", Metric{Compared: IfStreams, CSV: "round_trip_p50_ms"}),
	roundTrip.row("90", Metric{}),
	roundTrip.row("95", Metric{}),
	roundTrip.row("99", Metric{
		Shown:     StreamTable,
		Compared:  IfStreams,
		Headline:  7,
		CSV:       "round_trip_p99_ms",
		Benchstat: "round-trip-p99-ns",
	}),
	roundTrip.row("999", Metric{}),
	roundTrip.row("100", Metric{}),

	// A language model's completions.
	{
		Name:       "tokens_per_s",
		Label:      "output token rate",
		Heading:    "tokens/s",
		Help:       "Output tokens a second, of all the completions that succeeded.",
		Unit:       PerSecond,
		Better:     Higher,
		Traits:     ofCompletion,
		Example:    "500",
		Shown:      TokenTable,
		Compared:   IfTokens,
		Headline:   8,
		CSV:        "output_tokens_per_s",
		Prometheus: Family{Name: "output_tokens_per_second", Help: "Output tokens a second, of the completions that succeeded."},
		Benchstat:  "tokens/s",
		measure:    ofTokens(func(t *result.Tokens) float64 { return t.OutputPerS }),
	},
	{
		Name:       "request_tokens_per_s",
		Label:      "token rate of a request",
		Heading:    "tokens/s a request",
		Help:       "Output tokens a second of the median completion, from its first token on.",
		Unit:       PerSecond,
		Better:     Higher,
		Traits:     ofCompletion | Pooled,
		Example:    "30",
		Shown:      TokenTable,
		Compared:   IfTokens,
		CSV:        "request_tokens_per_s",
		Prometheus: Family{Name: "request_tokens_per_second", Help: "Output tokens a second of the median completion."},
		Benchstat:  "tokens/s/req",
		measure:    tokenSpeed(dueTimePerToken),
		observe:    tokenSpeed(streamTimes(timesPerToken).ofTimed),
	},
	firstToken.row("50", Metric{Shown: TokenTable, Compared: IfTokens, CSV: "first_token_p50_ms", Benchstat: "first-token-p50-ns"}),
	firstToken.row("99", Metric{
		Shown:     TokenTable,
		Compared:  IfTokens,
		Headline:  9,
		CSV:       "first_token_p99_ms",
		Benchstat: "first-token-p99-ns",
	}),
	tokenGap.row("50", Metric{CSV: "token_gap_p50_ms"}),
	tokenGap.row("99", Metric{Shown: TokenTable, Compared: IfTokens, CSV: "token_gap_p99_ms", Benchstat: "token-gap-p99-ns"}),
	timePerToken.row("99", Metric{CSV: "time_per_token_p99_ms"}),
	{
		Name:       "output_tokens",
		Label:      "output tokens",
		Unit:       Count,
		Traits:     ofCompletion | Pooled | ReportOnly,
		CSV:        "output_tokens",
		Prometheus: Family{Name: "output_tokens", Help: "Output tokens of the completions that succeeded."},
		measure:    ofTokens(func(t *result.Tokens) float64 { return float64(t.Output) }),
	},
	{
		Name:       "input_tokens",
		Label:      "input tokens",
		Unit:       Count,
		Traits:     ofCompletion | Pooled | ReportOnly,
		CSV:        "input_tokens",
		Prometheus: Family{Name: "input_tokens", Help: "Input tokens of those completions, where the server counted them."},
		measure:    ofTokens(func(t *result.Tokens) float64 { return float64(t.Input) }),
	},
	{
		Name:       "completions_without_usage",
		Label:      "completions without usage",
		Unit:       Count,
		Traits:     ofCompletion | Pooled | ReportOnly,
		CSV:        "completions_without_usage",
		Prometheus: Family{Name: "completions_without_usage", Help: "Those whose chunks were counted as tokens."},
		measure:    ofTokens(func(t *result.Tokens) float64 { return float64(t.WithoutUsage) }),
	},

	// The server and its services.
	{
		Name:       "cpu",
		Label:      "CPU",
		Heading:    "CPU, of one core",
		Help:       "The CPU of all the calls over the window's length, as a share of one core.",
		Unit:       Percent,
		Scope:      PerProcess,
		Traits:     OfCPU | WithoutCalls,
		Example:    "80%",
		Bottleneck: result.LimitResources,
		measure:    cpuShare,
		observe:    cpuShareOfElapsed,
	},
	{
		Name:     "cpu_per_request",
		Label:    "CPU per request",
		Heading:  "CPU/req",
		Help:     "CPU time for each call that succeeded.",
		Unit:     Milliseconds,
		Scope:    PerProcess,
		Traits:   OfCPU | PerSuccess | InSummary,
		Example:  "50us",
		Shown:    TargetTable | ServiceTable,
		Compared: IfCalls,
		Headline: 11,
		CSV:      "server_cpu_per_request_ms",
		Prometheus: Family{
			Name: "server_cpu_per_request_seconds",
			Help: "CPU time of the server, and of each service, for each call that succeeded.",
		},
		Benchstat: "cpu-ns/op",
		measure:   cpuPerRequest,
	},
	{
		Name:     "cpu_per_message",
		Label:    "CPU per message",
		Heading:  "CPU/msg",
		Help:     "CPU time for each message sent or received, those of failed streams too.",
		Unit:     Milliseconds,
		Scope:    PerProcess,
		Traits:   OfCPU | InSummary,
		Example:  "5us",
		Shown:    TargetTable | ServiceTable,
		Compared: IfStreams,
		Headline: 12,
		measure:  cpuPerMessage,
	},
	{
		Name:    "rss_idle",
		Label:   "idle memory",
		Heading: "memory idle",
		Unit:    Bytes,
		Scope:   PerProcess,
		Traits:  WithoutCalls | ReportOnly | InSummary,
		Shown:   TargetTable | ServiceTable,
		CSV:     "server_rss_idle_bytes",
		Prometheus: Family{
			Name: "server_memory_idle_bytes",
			Help: "Its resident memory before any connection: the median over the trials.",
		},
		measure: idleMemory,
	},
	{
		Name:       "rss",
		Label:      "peak memory",
		Heading:    "memory peak",
		Help:       "Resident memory at its peak.",
		Unit:       Bytes,
		Scope:      PerProcess,
		Traits:     WithoutCalls | Pooled | InSummary,
		Bottleneck: result.LimitResources,
		Shown:      TargetTable | ServiceTable,
		Compared:   Always,
		CSV:        "server_rss_peak_bytes",
		Prometheus: Family{Name: "server_memory_peak_bytes", Help: "The highest resident memory of the server, and of each service."},
		Benchstat:  "peak-rss-B",
		measure:    peakMemory,
	},
	{
		Name:     "total_cpu_per_request",
		Label:    "CPU per request with services",
		Help:     "The sum of `cpu_per_request` over the server and its services.",
		Unit:     Milliseconds,
		Scope:    PerTarget,
		Traits:   OfCPU | PerSuccess | NeedsServer | WithServices,
		Example:  "50us",
		Compared: IfCalls | IfServices,
		Headline: 10,
		measure:  totalCPUPerRequest,
	},
	{
		Name:       "total_rss",
		Label:      "peak memory with services",
		Help:       "The sum of `rss` over the server and its services.",
		Unit:       Bytes,
		Scope:      PerTarget,
		Traits:     WithoutCalls | NeedsServer | WithServices | Pooled,
		Bottleneck: result.LimitResources,
		Compared:   IfServices,
		measure:    totalMemory,
	},
	gcPauses.row("50", Metric{CSV: "gc_pause_p50_ms"}),
	gcPauses.row("99", Metric{CSV: "gc_pause_p99_ms"}),

	// Connections.
	{
		Name:     "reuse",
		Label:    "connection reuse",
		Heading:  "conn. reuse",
		Help:     "The share of calls sent on a connection that had already carried one.",
		Unit:     Percent,
		Better:   Higher,
		Scope:    PerTarget,
		Traits:   Pooled | InSummary,
		Example:  "99%",
		Shown:    TargetTable,
		Compared: IfOneReconnects,
		Headline: 13,
		measure:  reuse,
	},
	{
		Name:    "resumed",
		Label:   "TLS resumption",
		Heading: "TLS resumed",
		Help:    "The share of connections that resumed a TLS session.",
		Unit:    Percent,
		Better:  Higher,
		Scope:   PerTarget,
		Traits:  WithoutCalls | Pooled | InSummary,
		Example: "90%",
		Shown:   ConnectionTable,
		measure: resumed,
	},
	connect.row("50", Metric{
		Label:    "time to connect",
		Traits:   AlwaysStated,
		Shown:    ConnectionTable,
		Compared: IfBothReconnect, // a kept pool opens all at once, so its time to connect is mostly a queue
		Headline: 14,
		CSV:      "opening_p50_ms",
	}),
	connect.row("99", Metric{Shown: ConnectionTable, CSV: "opening_p99_ms"}),

	// Failures.
	{
		Name:       "errors",
		Label:      "errors",
		Help:       "Calls that failed or went unsent, as a share or a number.",
		Unit:       Percent,
		Traits:     CountsLostCalls | Pooled,
		Bottleneck: result.LimitErrors,
		Benchstat:  "errors/op",
		measure:    shareOfDue(lost),
		count:      lostCalls,
	},
	{
		Name:    "failed",
		Label:   "failed calls",
		Heading: "failed",
		Unit:    Percent,
		Traits:  CountsLostCalls | Pooled | ReportOnly | InSummary,
		Shown:   TargetTable | CallTable | TokenTable | StreamTable,
		measure: shareOfDue(failed),
	},
	{
		Name:    "unsent",
		Label:   "unsent calls",
		Heading: "unsent",
		Unit:    Percent,
		Traits:  CountsLostCalls | Pooled | ReportOnly | InSummary,
		Shown:   TargetTable | CallTable | TokenTable | StreamTable,
		measure: shareOfDue(unsent),
	},

	// Go benchmarks.
	{
		Name:      "bytes_per_op",
		Label:     "bytes allocated",
		Heading:   "B/op",
		Help:      "The bytes that an operation of a Go benchmark allocates.",
		Unit:      Bytes,
		Scope:     PerTarget,
		Traits:    OfBenchmark,
		Example:   "1KB",
		Compared:  IfBenchmark,
		Headline:  16,
		CSV:       "bytes_per_op",
		Benchstat: "B/op",
		measure:   perOp(func(b result.Benchmark) *float64 { return b.BytesPerOp }),
	},
	{
		Name:      "allocs_per_op",
		Label:     "allocations",
		Heading:   "allocs/op",
		Help:      "The allocations of an operation of a Go benchmark.",
		Unit:      Count,
		Scope:     PerTarget,
		Traits:    OfBenchmark,
		Compared:  IfBenchmark,
		Headline:  17,
		CSV:       "allocs_per_op",
		Benchstat: "allocs/op",
		measure:   perOp(func(b result.Benchmark) *float64 { return b.AllocsPerOp }),
	},

	// What the probes see of the server.
	{
		Name:    "allocated_per_request",
		Label:   "allocated bytes",
		Heading: "allocated",
		Unit:    Bytes,
		Scope:   PerTarget,
		Traits:  ofProbe | PerWork,
		Shown:   ProbeTable,
		measure: perCall(func(t *result.Trial) *int64 { return serverRuntime(t).AllocatedBytes }),
	},
	{
		Name:    "objects_per_request",
		Label:   "allocated objects",
		Heading: "objects",
		Unit:    Count,
		Scope:   PerTarget,
		Traits:  ofProbe | PerWork,
		Shown:   ProbeTable,
		measure: perCall(func(t *result.Trial) *int64 { return serverRuntime(t).AllocatedObjects }),
	},
	{
		Name:    "gcs_per_s",
		Label:   "collections",
		Heading: "GCs a second",
		Unit:    Count,
		Scope:   PerTarget,
		Traits:  ofProbe,
		Shown:   ProbeTable,
		measure: func(t *result.Trial) Reading { return Over(serverRuntime(t).GCCycles, t.ElapsedS) },
	},
	{
		Name:    "gc_pause_share",
		Label:   "time in GC pauses",
		Heading: "time in GC pauses",
		Unit:    Percent,
		Scope:   PerTarget,
		Traits:  ofProbe,
		Shown:   ProbeTable,
		measure: func(t *result.Trial) Reading { return Over(serverRuntime(t).GCPauseS, t.ElapsedS/100) },
	},
	{
		Name:    "live_heap",
		Label:   "live heap",
		Heading: "live heap",
		Unit:    Bytes,
		Scope:   PerTarget,
		Traits:  ofProbe,
		Shown:   ProbeTable,
		measure: func(t *result.Trial) Reading { return positive(float64(serverRuntime(t).HeapLiveBytes)) },
	},
	{
		Name:    "kernel_share",
		Label:   "CPU in the kernel",
		Heading: "CPU in kernel",
		Unit:    Percent,
		Scope:   PerTarget,
		Traits:  ofProbe,
		Shown:   ProbeTable,
		measure: func(t *result.Trial) Reading { return KernelShare(t.Server) },
	},
	{
		Name:    "switches_per_request",
		Label:   "context switches",
		Heading: "switches",
		Unit:    Count,
		Scope:   PerTarget,
		Traits:  ofProbe | PerWork,
		Shown:   ProbeTable,
		measure: perCall(func(t *result.Trial) *int64 { return Switches(t.Server) }),
	},
	{
		Name:    "user_cpu_per_request",
		Label:   "user CPU",
		Heading: "user CPU",
		Unit:    Milliseconds,
		Scope:   PerTarget,
		Traits:  ofProbe | PerWork,
		measure: userCPUPerCall,
	},
	{
		Name:    "cores_at_throughput",
		Label:   "server cores",
		Unit:    Count,
		Scope:   PerTarget,
		Traits:  ReportOnly | NeedsServer,
		measure: coresAtThroughput,
	},

	// Cost. The month's is not compared, as its ratio is the same.
	{
		Name:     "cost_per_million",
		Label:    "cost",
		Help:     "The cost of a million requests.",
		Unit:     Money,
		Scope:    PerTarget,
		Traits:   NeedsServer | WithServices,
		Compared: IfPriced,
		Headline: 1,
		measure:  priced(func(c *result.TrialCost) float64 { return c.PerMillion }),
	},
	{
		Name:     "cost_per_million_tokens",
		Label:    "cost per million tokens",
		Help:     "The whole cost, for a million output tokens.",
		Unit:     Money,
		Scope:    PerTarget,
		Traits:   NeedsServer | WithServices | OfTokens,
		Example:  "2.50",
		Compared: IfPriced,
		CSV:      "cost_per_million_tokens",
		measure:  costPerMillionTokens,
	},
	{
		Name:    "cost_per_month",
		Label:   "monthly cost",
		Help:    "The cost of a month at the priced rate.",
		Unit:    Money,
		Scope:   PerTarget,
		Traits:  NeedsServer | WithServices,
		Example: "1500",
		measure: priced(func(c *result.TrialCost) float64 { return c.PerMonth }),
	},
}

// The distributions, whose percentiles are rows above.
var (
	latency = &distribution{
		label:  "latency",
		help:   "A percentile of latency, from the call's due time.",
		traits: OfDueCalls | InSummary,
		prometheus: Family{
			Name:     "latency_percentile_seconds",
			Help:     "Latency over the finished trials, within 1%. Percentile 100 is the maximum.",
			CallName: "call_latency_percentile_seconds",
			CallHelp: "Latency of each named call, over the finished trials.",
		},
		measure: dueLatency,
		observe: timedLatency,
	}
	success = &distribution{
		prefix:  "success_",
		label:   "latency of successes",
		heading: "successes",
		help:    "A percentile of the latency of the successes alone.",
		traits:  OfSuccesses,
		measure: successLatency,
	}
	service = &distribution{
		prefix:  "service_",
		label:   "service time",
		heading: "service",
		traits:  ReportOnly,
		measure: serviceTime,
	}
	firstMessage = &distribution{
		prefix:  "first_message_",
		label:   "time to the first message",
		heading: "first msg",
		help:    "A percentile of the time until a stream's first message.",
		traits:  OfMessages | InSummary,
		measure: streamTimes(firstMessages).ofDue,
		observe: streamTimes(firstMessages).ofTimed,
	}
	gap = &distribution{
		prefix:  "gap_",
		label:   "gap",
		heading: "gap",
		help:    "A percentile of the time between the messages of a stream.",
		traits:  OfMessages | InSummary,
		measure: streamTimes(gaps).ofDue,
		observe: streamTimes(gaps).ofTimed,
	}
	roundTrip = &distribution{
		prefix:     "round_trip_",
		label:      "round trip",
		heading:    "round trip",
		help:       "A percentile of a message's round trip, on a stream that echoes.",
		prometheus: Family{Name: "stream_round_trip_percentile_seconds", Help: "The round trip of a message on a stream that echoes."},
		traits:     OfMessages | InSummary,
		measure:    streamTimes(roundTrips).ofDue,
		observe:    streamTimes(roundTrips).ofTimed,
	}
	firstToken = &distribution{
		prefix:     "first_token_",
		label:      "time to first token",
		heading:    "first token",
		help:       "A percentile of the time until a completion's first chunk with output, from the call's due time.",
		prometheus: Family{Name: "first_token_percentile_seconds", Help: "The time to a completion's first token."},
		traits:     ofCompletion,
		measure:    ofCompletions(streamTimes(firstMessages).ofDue),
		observe:    ofCompletions(streamTimes(firstMessages).ofTimed),
	}
	tokenGap = &distribution{
		prefix:     "token_gap_",
		label:      "time between tokens",
		heading:    "token gap",
		help:       "A percentile of the time between a completion's chunks with output.",
		prometheus: Family{Name: "token_gap_percentile_seconds", Help: "The time between a completion's chunks with output."},
		traits:     ofCompletion,
		measure:    ofCompletions(streamTimes(gaps).ofDue),
		observe:    ofCompletions(streamTimes(gaps).ofTimed),
	}
	timePerToken = &distribution{
		prefix:     "time_per_token_",
		label:      "time per token",
		heading:    "per token",
		help:       "A percentile, over completions, of the mean time for each output token after the first.",
		prometheus: Family{Name: "time_per_token_percentile_seconds", Help: "A completion's mean time for each token after the first."},
		traits:     ofCompletion,
		measure:    ofCompletions(dueTimePerToken),
		observe:    ofCompletions(streamTimes(timesPerToken).ofTimed),
	}
	setup = &distribution{
		prefix:  "setup_",
		label:   "set-up time",
		heading: "set-up",
		help:    "A percentile of the time to set up a held connection.",
		scope:   PerTarget,
		traits:  ofHeld | OfSetup | InSummary,
		measure: dueSetup,
		observe: timedSetup,
	}
	connect = &distribution{
		prefix:  "opening_",
		label:   "time to connect",
		heading: "connect",
		help:    "A percentile of the time to connect, TLS included.",
		scope:   PerTarget,
		traits:  WithoutCalls | InSummary,
		measure: connectTime,
	}
	gcPauses = &distribution{
		prefix:  "gc_pause_",
		label:   "GC pause",
		heading: "GC pause",
		help:    "A percentile of the pauses of a server's collections.",
		scope:   PerTarget,
		traits:  OfPauses | WithoutCalls,
		measure: gcPause,
	}
)

const (
	ofHeld       = OfHeld | WithoutCalls | Pooled
	ofCompletion = OfMessages | OfTokens | InSummary
	// What the probes saw is not in a sum of rounds, so no check can judge it.
	ofProbe = ReportOnly | InSummary | unconditional
)

// These are the rows, of the whole target, that some analysis or report is about.
var (
	RPS                 = row("rps")
	Variation           = row("rps_variation")
	Mean                = row("mean")
	P50                 = row("p50")
	P99                 = row("p99")
	RoundTripP99        = row("round_trip_p99")
	TokenRate           = row("tokens_per_s")
	RequestTokenRate    = row("request_tokens_per_s")
	FirstTokenP99       = row("first_token_p99")
	TokenGapP99         = row("token_gap_p99")
	Failed              = row("failed")
	Unsent              = row("unsent")
	Reuse               = row("reuse")
	MemoryPerConnection = row("rss_per_connection")
	MemoryPerFurther    = row("rss_per_further_connection")
	ReservedPerFurther  = row("reserved_per_connection")
	Errors              = row("errors")
	CPU                 = row("cpu")
	CPUPerRequest       = row("cpu_per_request")
	CPUPerMessage       = row("cpu_per_message")
	IdleMemory          = row("rss_idle")
	PeakMemory          = row("rss")
	TotalCPUPerRequest  = row("total_cpu_per_request")
	SetupErrors         = row("setup_errors")
	Dropped             = row("dropped")
	GCPauseShare        = row("gc_pause_share")
	UserCPUPerRequest   = row("user_cpu_per_request")
	CoresAtThroughput   = row("cores_at_throughput")
	CostPerMillion      = row("cost_per_million")
)

func row(name string) Ref {
	for _, m := range table {
		if m.Name == name {
			return m.Of("")
		}
	}
	panic("the table has no metric " + name)
}
