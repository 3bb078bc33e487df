package host

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
)

func examine(t *testing.T, m *machine) (map[string]Finding, string) {
	t.Helper()
	checkup, err := m.examine(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	findings := map[string]Finding{}
	for _, f := range checkup.Findings {
		findings[f.Name] = f
		if (f.Value == "") != (f.State == Unknown) || (f.Reason == "") != (f.State == Fine) || (f.Remedy != "") != (f.State == Concern) {
			t.Errorf("%+v has the wrong parts for its state", f)
		}
	}
	return findings, checkup.Summary
}

func TestAFitMachine(t *testing.T) {
	if findings, summary := examine(t, newFake(t, nil).machine); summary != "This machine is fit to measure on." {
		t.Errorf("%s\n%+v", summary, findings)
	}
}

func TestFindings(t *testing.T) {
	limit := func(n uint64) func() (uint64, error) { return func() (uint64, error) { return n, nil } }
	throttled := files{v2Dir + "pod/cpu.max": "800000 100000", v2Dir + "pod/cpu.stat": "nr_periods 200\nnr_throttled 50\nthrottled_usec 9"}
	for _, c := range []struct {
		name   string
		tree   files
		change func(*fake)
		state  State
		text   []string // in the value, the reason or the remedy
	}{
		{"cores", nil, func(f *fake) { f.cpus = []int{1} }, Concern, []string{"share its core"}},
		{"physical-cores", nil, func(f *fake) { f.cpus = []int{0, 2} }, Concern, []string{"hyperthreads of one"}},
		{"affinity", nil, func(f *fake) { f.cpus = []int{0, 1} }, Concern, []string{"cores 0-1, of 4 online", "taskset -c 0-3 "}},
		{"affinity", nil, func(f *fake) { f.cpus = []int{0, 2} }, Fine, []string{"cores 0,2"}},
		{"numa-nodes", twoNodes(), nil, Concern, []string{"numactl --cpunodebind=0 --membind=0 "}},
		{"numa-nodes", twoNodes(), func(f *fake) { f.cpus = []int{1, 3} }, Fine, []string{"1"}},
		{"numa-nodes", files{nodeDir + "online": missing}, nil, Unknown, []string{"no NUMA nodes"}},
		{"memory", files{v2Dir + "pod/memory.max": "500000000"}, nil, Concern, []string{"500 MB, a cgroup's limit", "pod/memory.max"}},
		{"governor", files{cpuDir + "cpu3/cpufreq/scaling_governor": "powersave"}, nil, Concern,
			[]string{"performance+powersave", "echo performance | sudo tee"}},
		{"governor", files{cpuDir + "cpu0/cpufreq/scaling_governor": missing}, nil, Unknown, []string{"frequency"}},
		{"cpu-quota", files{v2Dir + "pod/cpu.max": "50000 100000"}, nil, Concern,
			[]string{"0.500 of 4 cores", "echo max | sudo tee", "pod/cpu.max"}},
		{"cpu-quota", throttled, nil, Fine, []string{"8.00 of 4 cores"}},
		{"cpu-quota", files{"proc/7/cgroup": "0::/../other"}, nil, Unknown, []string{"not mounted"}},
		{"throttling", throttled, nil, Concern, []string{"25.0% of 200 periods"}},
		{"throttling", files{v2Dir + "pod/cpu.max": "1 1", v2Dir + "pod/cpu.stat": "usage_usec 1"}, nil, Unknown,
			[]string{"does not count"}},
		{"load", nil, func(f *fake) { f.busy = 30 }, Concern, []string{"30.0%"}},
		{"load", nil, func(f *fake) { f.rest = func(context.Context, time.Duration) {} }, Unknown, []string{"stand still"}},
		{"steal", nil, func(f *fake) { f.stolen = 12 }, Concern, []string{"12.0%"}},
		{"steal", nil, func(f *fake) { f.ticks.stolen = 0 }, Unknown, []string{"never report"}},
		{"timer", nil, func(f *fake) {
			f.lateness = func(context.Context) ([]time.Duration, error) {
				return []time.Duration{10e6, 9e6, 8e6, 7e6, 6e6, 5e6, 4e6, 3e6, 2e6, 1e6}, nil
			}
		}, Concern, []string{"9.00 ms late at p90, 5.00 ms at p50"}},
		{"files", nil, func(f *fake) { f.fileLimit = limit(4096) }, Concern, []string{"4,096", "prlimit --pid $$ --nofile=16000"}},
		{"files", nil, func(f *fake) { f.os, f.fileLimit = "darwin", limit(256) }, Concern,
			[]string{"maxfilesperproc=16000 && ulimit -n 16000"}},
		{"server-files", nil, func(f *fake) { f.serverFileLimit = limit(1024) }, Concern, []string{"ulimit -Sn 16000"}},
		{"ports", files{"proc/sys/net/ipv4/ip_local_port_range": "60000 60999"}, nil, Concern,
			[]string{"1,000 (60000-60999)", "='32768 65535'"}},
		{"ports", files{"proc/sys/net/ipv4/ip_local_port_range": "60000"}, nil, Unknown, []string{"not 2"}},
		{"ports", nil, func(f *fake) { f.os = "windows" }, Unknown, []string{"only on Linux"}},
		{"somaxconn", files{"proc/sys/net/core/somaxconn": "128"}, nil, Concern, []string{"net.core.somaxconn=4096"}},
		{"tcp-buffers", files{"proc/sys/net/ipv4/tcp_wmem": "1 2 65536"}, nil, Concern,
			[]string{"sysctl -w net.ipv4.tcp_wmem='1 2 4194304'"}},
		{"swappiness", files{"proc/sys/vm/swappiness": "60"}, nil, Concern, []string{"vm.swappiness=10"}},
		{"swappiness", files{"proc/sys/vm/swappiness": "60", "proc/meminfo": "SwapTotal: 0 kB"}, nil, Fine, []string{"60, with no swap"}},
	} {
		t.Run(c.name+" "+string(c.state), func(t *testing.T) {
			f := newFake(t, c.tree)
			if c.change != nil {
				c.change(f)
			}
			findings, summary := examine(t, f.machine)
			found := findings[c.name]
			if found.State != c.state {
				t.Errorf("got %+v", found)
			}
			wantText(t, found.Value+"\n"+found.Reason+"\n"+found.Remedy, c.text...)
			if strings.Contains(summary, c.name) != (c.state == Concern) || c.state == Unknown &&
				!strings.Contains(summary, "could not be made") {
				t.Errorf("the summary is %q", summary)
			}
		})
	}
}

func TestAPhysicalMachineHasNoSteal(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("procfs reads cpuinfo as this architecture writes it")
	}
	f := newFake(t, files{"proc/cpuinfo": "processor\t: 0\nflags\t: sse2"})
	f.ticks.stolen = 0
	if findings, _ := examine(t, f.machine); findings["steal"].State != Fine || f.describe().Machine != physical {
		t.Errorf("got %+v on %+v", findings["steal"], f.describe())
	}
	if kind := newFake(t, nil).describe().Machine; kind != virtual {
		t.Errorf("a guest is %q", kind)
	}
}

func TestTheRealMachine(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	findings, _ := examine(t, thisMachine())
	for _, name := range []string{"cores", "memory", "timer", "files", "server-files"} {
		if f := findings[name]; f.Number == nil || *f.Number <= 0 {
			t.Errorf("got %+v", f)
		}
	}
	if cores := findings["cores"]; *cores.Number != float64(runtime.NumCPU()) {
		t.Errorf("got %+v", cores)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Examine(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled, got %v", err)
	}
}
