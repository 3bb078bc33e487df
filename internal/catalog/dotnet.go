package catalog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/catalog/foreign"
	"rpclab/stacks"
)

// quietSDK keeps the SDK from calling home, from making a certificate, and from needing ICU.
var quietSDK = []string{
	"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true",
	"DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH=false", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
}

var dotnet = foreign.Tool{
	Name: "dotnet", Dirs: []string{"$DOTNET_ROOT", "$HOME/.dotnet"}, Version: []string{"--version"}, Env: quietSDK, Min: "8",
	Linux: "sudo apt-get install dotnet-sdk-10.0 (on Debian, from packages.microsoft.com)", Mac: "brew install dotnet",
}

func dotnetKestrelGRPC() Stack {
	return Stack{
		Name:        "dotnet-kestrel-grpc",
		Description: "gRPC's echo call, in C# (framing of its own on Kestrel, not grpc-dotnet)",
		Caveat:      "this is gRPC framing on Kestrel, and not grpc-dotnet; " + dotnetCollector,
		request:     describedRequest,
		otherRuntime: otherRuntime{
			like: "grpc-protobuf", recipe: dotnetRecipe("grpc"), jit: true, metrics: true, only: []string{callEcho},
			own: append(dotnetSettings(), http2Window("")),
		},
	}
}

func dotnetKestrelJSON() Stack {
	return Stack{
		Name:        "dotnet-kestrel-json",
		Description: "HTTP/1.1 with JSON, in C# (a minimal API on Kestrel, System.Text.Json)",
		Caveat:      dotnetCollector,
		request:     post,
		otherRuntime: otherRuntime{
			like: "http-json", recipe: dotnetRecipe("json"), jit: true, metrics: true,
			own: append(dotnetSettings(), http2Window("h2c"),
				ownSetting{name: "h2c", arg: "true", help: "speak HTTP/2 in place of HTTP/1.1; give --http 2 with it", check: oneOf("true")},
				ownSetting{name: "json", arg: "KIND", help: "how the serializer learns the types: generated or reflection (generated)", check: oneOf("generated", "reflection")}),
		},
	}
}

const dotnetCollector = "unless gc is set, the collector is server, or on one core workstation"

func dotnetSettings() []ownSetting {
	return []ownSetting{
		{name: "gc", arg: "KIND", help: "the collector: workstation, server, workstation-nonconcurrent or server-nonconcurrent (server; on one core workstation)",
			check: oneOf("workstation", "server", "workstation-nonconcurrent", "server-nonconcurrent"), onCores: checkDotnetCollector},
		{name: "delay", arg: "TIME", help: "a wait in each call, in whole milliseconds", check: func(v string) error {
			if d, err := time.ParseDuration(v); err != nil || d <= 0 || d > maxTime || d%time.Millisecond != 0 {
				return errors.New("it takes whole milliseconds from 1ms to 1h, such as 10ms")
			}
			return nil
		}},
		{name: "handler", arg: "KIND", help: "how a call waits for its delay: async, or blocking, which holds a thread (async)", check: oneOf("async", "blocking"), with: "delay"},
		{name: "min-threads", arg: "N", help: "how many threads the pool starts without a pause (one for each core)", check: between(1, 10_000)},
		{name: "middleware", arg: "N", help: "layers that each call passes through, from 0 to 5 (0)", check: between(0, 5)},
	}
}

func http2Window(with string) ownSetting {
	return ownSetting{name: "http2-window", arg: "SIZE", help: "the server's receive window, for a stream and for a connection (768KiB and 1MiB)", with: with,
		check: func(v string) error { return parseWindow(new(int32), v) }}
}

func checkDotnetCollector(gc string, cores int) error {
	if strings.HasPrefix(gc, "server") && cores == 1 {
		return fmt.Errorf("gc=%s needs 2 cores, as .NET runs the workstation collector on one, and the server gets 1 here; give it more with --cpus", gc)
	}
	return nil
}

// dotnetRecipe builds the one program of both stacks, and starts it as that kind.
func dotnetRecipe(kind string) *foreign.Recipe {
	return &foreign.Recipe{
		Name: "dotnet", Source: stacks.Source, Runtime: ".NET SDK", Tools: []foreign.Tool{dotnet}, Discard: []string{"bin", "obj"},
		Steps: func(b foreign.Build) []foreign.Step {
			return []foreign.Step{{Doing: "compiling", Command: foreign.Command{Env: quietSDK, Args: []string{
				b.Tool("dotnet"), "publish", "--configuration", "Release", "--output", "out", "--disable-build-servers",
				// The folders above the cache are the user's, and may hold build settings of theirs.
				"-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false",
			}}}}
		},
		Start: func(b foreign.Build, l foreign.Launch) foreign.Command {
			return foreign.Command{Args: []string{b.Tool("dotnet"), b.Path("out/Stack.dll"), kind}, Env: dotnetEnvironment(l)}
		},
	}
}

// dotnetEnvironment takes settings that have been checked. It gives the program times and sizes as plain numbers.
func dotnetEnvironment(l foreign.Launch) []string {
	// On one core .NET waits ten times as long before it optimizes, and a warm-up would end on unoptimized code.
	env := []string{"DOTNET_PROCESSOR_COUNT=" + strconv.Itoa(l.Cores), "DOTNET_TC_DelaySingleProcMultiplier=1"}
	// A copy that is killed would leave its debugger's pipes and its diagnostic socket among the temporary files.
	env = append(env, "DOTNET_EnableDiagnostics=0")
	if gc := l.Settings["gc"]; gc != "" {
		digit := map[bool]string{false: "0", true: "1"}
		env = append(env, "DOTNET_gcServer="+digit[strings.HasPrefix(gc, "server")], "DOTNET_gcConcurrent="+digit[!strings.HasSuffix(gc, "-nonconcurrent")])
	}
	if delay, err := time.ParseDuration(l.Settings["delay"]); err == nil {
		env = append(env, fmt.Sprint("RPCLAB_SET_DELAY=", delay.Milliseconds()))
	}
	if window, ok := units.ParseSize(l.Settings["http2-window"]); ok {
		env = append(env, fmt.Sprint("RPCLAB_SET_HTTP2_WINDOW=", window))
	}
	return env
}
