package catalog

import (
	"slices"

	"rpclab/internal/catalog/recipe"
)

const dotnetCaveat = "unless gc is set, the collector is server, or on one core workstation"

// grpcDotnet picks out the stack on Grpc.AspNetCore, as no other of .NET has streams.
const grpcDotnet = dotnet | streams

var nativeDotnet = recipe.DotnetGRPC(true)

var inDotnet = []Stack{{
	Name:        "dotnet-grpc",
	Description: "gRPC with Protocol Buffers, in C# (Grpc.AspNetCore)",
	Caveat:      dotnetCaveat,
	Recipe:      recipe.DotnetGRPC(false),
	abilities:   declare(overGRPC, inProtobuf),
	has:         jit | metrics | grpcDotnet,
	request:     describedRequest,
}, {
	Name:        "dotnet-kestrel-grpc",
	Description: "gRPC's echo call, in C# (framing of its own on Kestrel, not grpc-dotnet)",
	Caveat:      "this is gRPC framing on Kestrel, and not grpc-dotnet; " + dotnetCaveat,
	Recipe:      recipe.Kestrel("grpc"),
	abilities:   declare(withoutStreams(noTrailers, "this stack has no streams"), inProtobuf).unlike("it does not serve the record call"),
	has:         jit | metrics | echoOnly | dotnet,
	request:     describedRequest,
}, {
	Name:        "dotnet-kestrel-json",
	Description: "HTTP/1.1 with JSON, in C# (a minimal API on Kestrel, System.Text.Json)",
	Caveat:      dotnetCaveat,
	Recipe:      recipe.Kestrel("json"),
	abilities:   declare(overHTTP, inJSON),
	has:         jit | metrics | dotnet | dotnetJSON,
	request:     post,
}}

// BuiltFor returns the stack as those settings have it built.
func (s Stack) BuiltFor(settings map[string]string) Stack {
	if s.hasAll(grpcDotnet) && settings["aot"] == "true" {
		s.Recipe = nativeDotnet
		s.has &^= jit
	}
	return s
}

func (s Stack) dotnetSettings() []Setting {
	windowNeeds := ""
	if s.hasAll(dotnetJSON) {
		windowNeeds = "h2c"
	}
	return slices.Concat(
		section(dotnet,
			setting("gc", "KIND", "the collector: workstation or server, alone or with -nonconcurrent or -low-latency, "+
				"which is SustainedLowLatency (server; on one core workstation)",
				oneOf("workstation", "server", "workstation-nonconcurrent", "server-nonconcurrent",
					"workstation-low-latency", "server-low-latency")),
			setting("delay", "TIME", "a wait in each call, in whole milliseconds", checkMilliseconds),
			setting("handler", "KIND", "how a call waits for its delay: async, or blocking, which holds a thread (async)",
				oneOf("async", "blocking")).needs("delay"),
			setting("min-threads", "N", "how many threads the pool starts without a pause (one for each core)", count(new(int), 1, 10_000)),
			setting("middleware", "N", "layers that each call passes through, from 0 to 5 (0)", count(new(int), 0, 5)),
			setting("http2-window", "SIZE", "the server's receive window, for a stream and for a connection (768KiB and 1MiB)",
				window(new(int32))).needs(windowNeeds)),
		section(grpcDotnet,
			setting("aot", "BOOL", "compile ahead of time, with NativeAOT (false)", oneOf("true", "false"))),
		section(dotnetJSON,
			setting("h2c", "true", "speak HTTP/2 in place of HTTP/1.1; give --http 2 with it", oneOf("true")),
			setting("json", "KIND", "how the serializer learns the types: generated or reflection (generated)",
				oneOf("generated", "reflection"))),
	)
}
