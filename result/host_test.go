package result

import (
	"slices"
	"testing"
)

func TestHostDifferences(t *testing.T) {
	base := Host{OS: "linux", Arch: "amd64", Kernel: "6.8", Cores: 4, PhysicalCores: 4, MemoryBytes: 8e9, Governor: "performance", CPULimit: 4}
	for name, c := range map[string]struct {
		change func(*Host)
		want   []string
	}{
		"an older file":   {func(h *Host) { *h = Host{OS: "linux", Arch: "amd64", Cores: 4} }, nil},
		"a little memory": {func(h *Host) { h.MemoryBytes -= 1e8 }, nil},
		"more cores, once": {func(h *Host) {
			h.Cores = 8
			h.PhysicalCores = 8
			h.CPULimit = 8
		}, []string{"cores: 4 against 8"}},
		"hyperthreads":       {func(h *Host) { h.PhysicalCores = 2 }, []string{"physical cores: 4 against 2"}},
		"a quota":            {func(h *Host) { h.CPULimit = 1.5 }, []string{"CPU quota: none against 150% of a core"}},
		"memory and a speed": {func(h *Host) { h.MemoryBytes, h.Governor = 16e9, "powersave" }, []string{"memory: 8 GB against 16 GB", "governor: performance against powersave"}},
	} {
		other := base
		c.change(&other)
		if got := base.Differences(other); !slices.Equal(got, c.want) || len(other.Differences(base)) != len(c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
