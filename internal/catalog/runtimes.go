package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rpclab/internal/catalog/recipe"
)

// ReadySign is what a stack in another runtime prints once it listens.
const ReadySign = "listening"

// The settings of those stacks are only checked here. Their programs get the values as they were given.
var (
	dotnetSettings = []Setting{
		{
			Name: "gc", Arg: "KIND",
			Help: "the collector: workstation, server, workstation-nonconcurrent or server-nonconcurrent " +
				"(server; on one core workstation)",
			parse:   oneOf("workstation", "server", "workstation-nonconcurrent", "server-nonconcurrent"),
			onCores: checkDotnetCollector,
		},
		setting("delay", "TIME", "a wait in each call, in whole milliseconds", checkMilliseconds),
		setting("handler", "KIND", "how a call waits for its delay: async, or blocking, which holds a thread (async)",
			oneOf("async", "blocking")).needs("delay"),
		setting("min-threads", "N", "how many threads the pool starts without a pause (one for each core)", between(1, 10_000)),
		setting("middleware", "N", "layers that each call passes through, from 0 to 5 (0)", between(0, 5)),
	}
	dotnetWindow = setting("http2-window", "SIZE",
		"the server's receive window, for a stream and for a connection (768KiB and 1MiB)",
		func(text string) error { return window(new(int32))(text) })
	dotnetGRPCSettings = append(slices.Clip(dotnetSettings), dotnetWindow)
	dotnetJSONSettings = append(slices.Clip(dotnetSettings), dotnetWindow.needs("h2c"),
		setting("h2c", "true", "speak HTTP/2 in place of HTTP/1.1; give --http 2 with it", oneOf("true")),
		setting("json", "KIND", "how the serializer learns the types: generated or reflection (generated)",
			oneOf("generated", "reflection")))

	javaSettings = []Setting{{
		Name: "gc", Arg: "KIND", Help: "the collector: parallel, g1 or zgc (g1)",
		parse: oneOf("parallel", "g1", "zgc"),
		usual: recipe.JavaCollector,
	}}
	rustSettings = []Setting{{
		Name: "allocator", Arg: "KIND", Help: "on Linux, the malloc: glibc, tcmalloc or jemalloc (the system's)",
		parse:     oneOf("glibc", "tcmalloc", "jemalloc"),
		available: recipe.AllocatorAvailable,
	}}
)

func checkMilliseconds(text string) error {
	if !parseWhole(new(time.Duration), text, time.Millisecond) {
		return errors.New("it takes whole milliseconds from 1ms to 1h, such as 10ms")
	}
	return nil
}

func checkDotnetCollector(gc string, cores int) error {
	if strings.HasPrefix(gc, "server") && cores == 1 {
		return fmt.Errorf("gc=%s needs 2 cores, as .NET runs the workstation collector on one, and the server gets 1 here; "+
			"give it more with --cpus", gc)
	}
	return nil
}
