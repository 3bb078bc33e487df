package scrape

import "context"

// compileNames are the counters of time in .NET's or the JVM's JIT compiler, and how many of each one's units make a second.
var compileNames = map[string]float64{
	"dotnet_jit_compilation_time_seconds_total":                     1,
	"system_runtime_dotnet_jit_compilation_time":                    1,
	"process_runtime_dotnet_jit_compilation_time_nanoseconds_total": 1e9,
	"jvm_compilation_time_seconds_total":                            1,
	"jvm_compilation_time_ms_total":                                 1e3, // Micrometer's
}

// Compiled returns the seconds that the server's JIT compiler has taken so far, or false if its metrics
// page does not say. It is for use outside a window, and leaves no connection open.
func (w *Watcher) Compiled(ctx context.Context) (seconds float64, ok bool) {
	if w.metrics == nil || w.metrics.unusable != nil {
		return 0, false
	}
	defer w.client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	page, _, err := fetch(ctx, w.client, w.metrics.url)
	if err != nil {
		return 0, false
	}
	var selectors []selector
	for name := range compileNames {
		selectors = append(selectors, selector{name: name})
	}
	e, _ := excerptOf(page, selectors, during)
	parsed, _ := parseSamples(e.text) // a bad page is told of with the window's stats
	for name, perSecond := range compileNames {
		if seconds, ok := onlySample(perSecond)(parsed[name].GetMetric()); ok {
			return seconds, true
		}
	}
	return 0, false
}
