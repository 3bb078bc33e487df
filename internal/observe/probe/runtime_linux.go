package probe

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"rpclab/result"
)

// runtimeFiles has the runtime that a process has, by the start of the name of a file that it maps.
var runtimeFiles = map[string]result.ServerRuntime{
	"libjvm.":     result.RuntimeJVM,
	"libj9vm":     result.RuntimeOtherJIT,
	"libcoreclr.": result.RuntimeDotNet,
	"libnode.":    result.RuntimeNode,
	"node.":       result.RuntimeNode,
	"nodejs.":     result.RuntimeNode,
	"deno.":       result.RuntimeOtherJIT,
	"bun.":        result.RuntimeOtherJIT,
	"libpypy":     result.RuntimeOtherJIT,
	"libpython3":  result.RuntimePython,
	"python3.":    result.RuntimePython,
}

// RuntimeOf tells a process's runtime by its program and its libraries. One that is hidden from this user is native.
func RuntimeOf(pid int) result.ServerRuntime {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return result.RuntimeNative
	}
	mappings, _ := proc.ProcMaps()
	for _, mapping := range mappings {
		name := filepath.Base(mapping.Pathname) + "." // so that a program's name must match whole
		for start, runtime := range runtimeFiles {
			if strings.HasPrefix(name, start) {
				return runtime
			}
		}
	}
	if isGoProgram(fmt.Sprintf("/proc/%d/exe", pid)) {
		return result.RuntimeGo
	}
	return result.RuntimeNative
}

// isGoProgram does without debug/buildinfo, which links in the readers of four more formats of executable.
func isGoProgram(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	return program.Section(".go.buildinfo") != nil
}

// Busiest returns the process that has used the most CPU in its life, or 0 if there is none.
func Busiest(pids []int) int {
	if len(pids) == 0 {
		return 0
	}
	return slices.MaxFunc(pids, func(a, b int) int { return cmp.Compare(pid(a).cpu(), pid(b).cpu()) })
}
