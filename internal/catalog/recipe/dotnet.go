package recipe

import (
	"fmt"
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

// Dotnet builds the one program of both stacks, and starts it as that kind.
func Dotnet(kind string) *Recipe {
	return &Recipe{
		Name: "dotnet", Source: stacks.Source, Runtime: ".NET SDK", Tools: []Tool{dotnet}, Discard: []string{"bin", "obj"},
		Steps: func(b Build) []Step {
			return []Step{{Doing: "compiling", Command: Command{Env: quietSDK, Args: []string{
				b.Tool("dotnet"), "publish", "--configuration", "Release", "--output", "out", "--disable-build-servers",
				// The folders above the cache are the user's, and may hold build settings of theirs.
				"-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false",
			}}}}
		},
		Start: func(b Build, settings map[string]string, cores int) Command {
			return Command{Args: []string{b.Tool("dotnet"), b.Path("out/Stack.dll"), kind}, Env: dotnetEnvironment(settings, cores)}
		},
	}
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
