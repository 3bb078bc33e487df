package host

import (
	"strings"
	"testing"
)

func (f *fake) demand(entries ...string) error {
	f.t.Helper()
	var requirements []Requirement
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, ": ")
		r, err := ParseRequirement(name, value)
		if err != nil {
			f.t.Fatal(err)
		}
		requirements = append(requirements, r)
	}
	return f.require(f.t.Context(), requirements)
}

func TestEveryRequirementAtItsBound(t *testing.T) {
	cases := map[string]struct{ met, unmet, says string }{
		"os":                 {"linux", "darwin", "found linux; use another machine"},
		"cores":              {"4", "5", "found 4; use a larger machine"},
		"physical-cores":     {"2", "3", "found 2;"},
		"numa-nodes":         {"1", "2", "found 1;"},
		"memory":             {"16GB", "16GiB", "found 16.0 GB; use a larger machine"},
		"governor":           {"performance", "powersave", "run: echo powersave | sudo tee"},
		"cpu-quota":          {"2.5", "3", "run: echo max | sudo tee"},
		"max-throttling":     {"5%", "4.9%", "found 5.00% of 100 periods"},
		"max-load":           {"10%", "9%", "run: ps "},
		"max-timer-lateness": {"20us", "19µs", "found 20.0 µs late"},
		"max-steal":          {"2%", "1%", "dedicated cores"},
		"files":              {"65536", "65537", "--nofile=65537"},
		"server-files":       {"65536", "70000", "--nofile=70000"},
		"ports":              {"28232", "40000", "='25536 65535'"},
		"somaxconn":          {"4096", "4097", "somaxconn=4097"},
		"tcp-buffers":        {"4MiB", "8MB", "tcp_rmem='4096 131072 8000000' net.ipv4.tcp_wmem='4096 16384 8000000'"},
		"max-swappiness":     {"10", "0", "vm.swappiness=0"},
	}
	f := newFake(t, files{v2Dir + "pod/cpu.max": "250000 100000",
		v2Dir + "pod/cpu.stat": "nr_periods 100\nnr_throttled 5\nthrottled_usec 1"})
	f.busy, f.stolen = 10, 2
	var met, unmet, says []string
	for _, name := range RequirementNames() {
		c := cases[name]
		met = append(met, name+": "+c.met)
		unmet = append(unmet, name+": "+c.unmet)
		says = append(says, "\n  "+name+": "+c.unmet+" is required", c.says)
	}
	if err := f.demand(met...); err != nil {
		t.Error(err)
	}
	err := f.demand(unmet...)
	if err == nil {
		t.Fatal("all were met")
	}
	wantText(t, err.Error(), says...)
}

func TestRequireMeasuresOnlyWhatIsDemanded(t *testing.T) {
	f := newFake(t, nil)
	if err := f.demand("cores: 1", "files: 10"); err != nil || f.waits != 0 {
		t.Errorf("got %v after %d waits", err, f.waits)
	}
	if err := f.demand("max-load: 5%"); err != nil || f.waits != 1 {
		t.Errorf("got %v after %d waits", err, f.waits)
	}
}

func TestWhatCannotBeCheckedIsUnmet(t *testing.T) {
	f := newFake(t, nil)
	f.os = "darwin"
	err := f.demand("max-steal: 100%")
	if err == nil {
		t.Fatal("it was met")
	}
	wantText(t, err.Error(), "max-steal: 100% cannot be checked here", "only on Linux")
}

func TestBadRequirements(t *testing.T) {
	for _, c := range [][3]string{
		{"corse", "4", `the nearest is "cores"`},
		{"steal", "2%", `the nearest is "max-steal"`},
		{"", "", "unknown requirement"},
		{"cores", "-1", "whole number"},
		{"cores", "", "whole number"},
		{"files", "99999999999", "whole number"},
		{"memory", "8", "with its unit"},
		{"memory", strings.Repeat("9", 1e6) + "GB", "shorter than"},
		{"max-load", "0.1", "percentage"},
		{"max-load", "NaN%", "percentage"},
		{"max-steal", "101%", "percentage"},
		{"cpu-quota", "Inf", "number of cores"},
		{"max-timer-lateness", "5", "with its unit"},
		{"governor", "fast; reboot", "one of performance"},
		{"os", "macos", "darwin"},
	} {
		if _, err := ParseRequirement(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) || len(err.Error()) > 200 {
			t.Errorf("%s: %.20s: got %.300v, want %q", c[0], c[1], err, c[2])
		}
	}
}
