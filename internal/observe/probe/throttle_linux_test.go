package probe

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"rpclab/result"
)

func TestThrottling(t *testing.T) {
	type files = map[string]string
	versions := map[string]struct {
		cgroup, mount string
		quota         func(microseconds string) files
		stat          string // of periods, those throttled, and ms
	}{
		"v1": {
			"2:cpu,cpuacct:/pod/box\n0::/", "cgroup cgroup rw,cpu,cpuacct",
			func(us string) files { return files{"cpu.cfs_quota_us": us, "cpu.cfs_period_us": "100000"} },
			"nr_periods %d\nnr_throttled %d\nthrottled_time %d000000\n",
		},
		"v2": {
			"0::/pod/box", "cgroup2 cgroup2 rw",
			func(us string) files { return files{"cpu.max": us + " 100000"} },
			"usage_usec 5\nnr_periods %d\nnr_throttled %d\nthrottled_usec %d000\n",
		},
	}
	for version, v := range versions {
		for name, c := range map[string]struct {
			quotas    files  // by cgroup
			throttled string // the cgroup that is, in the window
			damaged   bool
			want      *result.Throttling
		}{
			"no quota":      {},
			"never reached": {quotas: files{"pod": "200000", "pod/box": "50000"}, want: &result.Throttling{QuotaCores: 0.5}},
			"its own": {quotas: files{"pod/box": "50000"}, throttled: "pod/box",
				want: &result.Throttling{QuotaCores: 0.5, Periods: 20, Throttled: 5, ThrottledS: 0.25}},
			"a looser ancestor": {quotas: files{"pod": "200000", "pod/box": "50000"}, throttled: "pod",
				want: &result.Throttling{QuotaCores: 2, Periods: 20, Throttled: 5, ThrottledS: 0.25}},
			"unreadable": {quotas: files{"pod/box": "50000"}, damaged: true},
		} {
			t.Run(version+"/"+name, func(t *testing.T) {
				s, p := watch(t)
				p.root = t.TempDir()
				write := func(text string, path ...string) {
					file := filepath.Join(p.root, filepath.Join(path...))
					must(0, os.MkdirAll(filepath.Dir(file), 0o755))
					must(0, os.WriteFile(file, []byte(text), 0o644))
				}
				const cgroups = "sys/fs/cgroup"
				write(v.cgroup, "proc", fmt.Sprint(s.cmd.Process.Pid), "cgroup")
				write("30 20 0:26 / /sys/fs/cgroup rw - "+v.mount, "proc/self/mountinfo")
				for _, cgroup := range []string{"pod", "pod/box"} {
					write(fmt.Sprintf(v.stat, 100, 40, 3000), cgroups, cgroup, "cpu.stat")
				}
				for cgroup, us := range c.quotas {
					for file, text := range v.quota(us) {
						write(text, cgroups, cgroup, file)
					}
				}
				p.Begin()
				if c.throttled != "" {
					write(fmt.Sprintf(v.stat, 120, 45, 3250), cgroups, c.throttled, "cpu.stat")
				}
				if c.damaged {
					write("", cgroups, "pod/box/cpu.stat")
				}
				used := must(p.End())
				got := used.Throttling
				series := used.TimeSeries[result.SeriesThrottled]
				if lacking(p, "CPU quota") != c.damaged || (got == nil) != (c.want == nil) || (series == nil) != (c.want == nil) {
					t.Fatalf("got %+v, %+v and %v", got, series, p.Lacks())
				}
				if got != nil && (*got != *c.want || series.Values[0] != 0 || series.Values[len(series.Values)-1] != c.want.ThrottledS) {
					t.Errorf("got %+v and %+v, want %+v", got, series, c.want)
				}
			})
		}
	}
}
