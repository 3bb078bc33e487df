package recipe

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/stacks"
)

// quietSDK keeps the SDK from calling home, from making a certificate, and from needing ICU.
var quietSDK = []string{
	"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true",
	"DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH=false", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
}

var dotnet = Tool{
	Name: "dotnet", Dirs: []string{"$DOTNET_ROOT", "$HOME/.dotnet"}, Version: []string{"--version"}, Env: quietSDK, Min: "8",
	Linux: "sudo apt-get install dotnet-sdk-10.0 (on Debian, from packages.microsoft.com)", Mac: "brew install dotnet",
}

// linker is for NativeAOT, which on Windows finds Visual Studio's by itself.
var linker = Tool{Name: "cc", Linux: "sudo apt-get install gcc zlib1g-dev", Mac: "xcode-select --install"}

// fewRetries has a restore give up soon on a package source that is out of reach.
var fewRetries = []string{"NUGET_ENHANCED_MAX_NETWORK_TRY_COUNT=2", "NUGET_ENHANCED_NETWORK_RETRY_DELAY_MILLISECONDS=200"}

// Kestrel builds the one program of both stacks that need no package, and starts it as that kind.
func Kestrel(kind string) *Recipe {
	return &Recipe{
		Name: "dotnet", Source: stacks.Source, Runtime: ".NET SDK", Tools: []Tool{dotnet}, Discard: []string{"kestrel/bin", "kestrel/obj"},
		Steps: func(b Build) []Step { return []Step{publish(b, "kestrel")} },
		Start: func(b Build, settings map[string]string, cores int) Command {
			return Command{Args: []string{b.Tool("dotnet"), b.Path("out/Stack.dll"), kind}, Env: dotnetEnvironment(settings, cores)}
		},
	}
}

//go:generate ../../../stacks/dotnet/generate

// DotnetGRPC builds the stack on Grpc.AspNetCore, for the JIT compiler or ahead of time.
func DotnetGRPC(aot bool) *Recipe {
	r := &Recipe{
		Name: "dotnet", Source: stacks.Source, Runtime: ".NET SDK", Tools: []Tool{dotnet}, Discard: []string{"grpc/bin", "grpc/obj"},
		Lack: "its packages could not be restored from NuGet",
	}
	var options []string
	if aot {
		options = []string{"-p:PublishAot=true", "--use-current-runtime"}
		r.Runtime = "NativeAOT of .NET SDK"
		if runtime.GOOS != "windows" {
			r.Tools = append(r.Tools, linker)
		}
	}
	r.Steps = func(b Build) []Step {
		return []Step{sdkStep(b, "restoring packages", "restore", "grpc", options...), publish(b, "grpc", options...)}
	}
	r.Start = func(b Build, settings map[string]string, cores int) Command {
		c := Command{Args: []string{b.Tool("dotnet"), b.Path("out/Stack.dll")}, Env: dotnetEnvironment(settings, cores)}
		if aot {
			c.Args = []string{b.Path("out/Stack")} // to which os/exec adds .exe on Windows
		}
		return c
	}
	return r
}

func publish(b Build, project string, options ...string) Step {
	return sdkStep(b, "compiling", "publish", project, append([]string{"--configuration", "Release", "--output", "out"}, options...)...)
}

func sdkStep(b Build, doing, verb, project string, options ...string) Step {
	args := []string{
		b.Tool("dotnet"), verb, project + "/Stack.csproj", "--disable-build-servers",
		// The folders above the cache are the user's, and may hold build settings of theirs.
		"-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false", "-p:ImportDirectoryPackagesProps=false",
	}
	return Step{doing, Command{Args: append(args, options...), Env: slices.Concat(quietSDK, fewRetries)}}
}

// dotnetEnvironment takes settings that have been checked. It gives the program times and sizes as plain numbers.
func dotnetEnvironment(settings map[string]string, cores int) []string {
	// On one core .NET waits ten times as long before it optimizes, and a warm-up would end on unoptimized code.
	env := []string{"DOTNET_PROCESSOR_COUNT=" + strconv.Itoa(cores), "DOTNET_TC_DelaySingleProcMultiplier=1"}
	// A replica that is killed would leave its debugger's pipes and its diagnostic socket among the temporary files.
	env = append(env, "DOTNET_EnableDiagnostics=0")
	if gc := settings["gc"]; gc != "" {
		env = append(env,
			"DOTNET_gcServer="+digit(strings.HasPrefix(gc, "server")),
			"DOTNET_gcConcurrent="+digit(!strings.HasSuffix(gc, "-nonconcurrent")))
	}
	if delay, err := time.ParseDuration(settings["delay"]); err == nil {
		env = append(env, fmt.Sprint("RPCLAB_SET_DELAY=", delay.Milliseconds()))
	}
	if window, ok := units.ParseSize(settings["http2-window"]); ok {
		env = append(env, fmt.Sprint("RPCLAB_SET_HTTP2_WINDOW=", window))
	}
	return env
}

func digit(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
