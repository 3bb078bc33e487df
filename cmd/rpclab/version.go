package main

import (
	"runtime"
	"runtime/debug"
	"strings"

	"rpclab/result"
)

// tool names this build in a result. Go takes the version from the checkout: its tag, or else its commit's time and hash.
func tool() result.Tool {
	return result.Tool{Name: "rpclab", Version: buildInfo().Main.Version, Go: runtime.Version()}
}

func buildInfo() *debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info
	}
	return &debug.BuildInfo{}
}

// describeBuild returns what --version prints. A build outside a checkout, or by go run, has no commit.
func describeBuild() string {
	info := buildInfo()
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	lines := []string{info.Main.Version}
	if revision := settings["vcs.revision"]; revision != "" {
		commit := "commit " + revision + " of " + settings["vcs.time"]
		if settings["vcs.modified"] == "true" {
			commit += ", with changes"
		}
		lines = append(lines, commit)
	}
	lines = append(lines, "built with "+runtime.Version()+" for "+runtime.GOOS+"/"+runtime.GOARCH)
	return strings.Join(lines, "\n")
}
