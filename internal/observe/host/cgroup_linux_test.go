package host

import (
	"slices"
	"testing"
	"time"

	"rpclab/internal/observe/cgroup"
)

func TestCPUQuotas(t *testing.T) {
	const (
		v1Dir   = "sys/fs/cgroup/cpu,cpuacct/"
		v1Stat  = "nr_periods 10\nnr_throttled 4\nthrottled_time 3000000"
		v2Stat  = "usage_usec 5\nnr_periods 10\nnr_throttled 4\nthrottled_usec 3000"
		unified = "\n31 20 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n32 20 0:28 / /sys/fs/cgroup/cpuset rw - cgroup " +
			"cgroup rw,cpuset"
	)
	v1 := func(path, root, dir string) files {
		return files{
			"proc/7/cgroup": "3:cpuset:/\n2:cpu,cpuacct:" + path + "\n0::/",
			"proc/self/mountinfo": "30 20 0:26 " + root +
				" /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct" + unified,
			v1Dir + "a/b/cpu.cfs_quota_us":    "-1",
			v1Dir + "a/b/cpu.cfs_period_us":   "100000",
			v1Dir + dir + "cpu.cfs_quota_us":  "25000",
			v1Dir + dir + "cpu.cfs_period_us": "50000",
			v1Dir + dir + "cpu.stat":          v1Stat,
		}
	}
	for name, c := range map[string]struct {
		tree  files
		cores []float64
		err   string
	}{
		"v2 without a quota": {},
		"v2 with a tighter ancestor": {tree: files{
			v2Dir + "pod/box/cpu.max": "200000 100000", v2Dir + "pod/cpu.max": "100000 100000", v2Dir + "pod/cpu.stat": v2Stat,
		}, cores: []float64{1, 2}},
		"v2 in a namespace": {tree: files{"proc/7/cgroup": "0::/", v2Dir + "cpu.max": "150000 100000",
			v2Dir + "cpu.stat": v2Stat}, cores: []float64{1.5}},
		"v1 beside v2":               {tree: v1("/a/b", "/", "a/"), cores: []float64{0.5}},
		"v1 in a container":          {tree: v1(`/docker/x\x2dy`, `/docker/x\134x2dy`, ""), cores: []float64{0.5}},
		"v1 in another container":    {tree: v1("/docker/xa", "/docker/x", ""), err: "not mounted"},
		"a cgroup that has gone":     {tree: files{"proc/7/cgroup": "0::/gone"}, err: "not mounted"},
		"a quota that is no number":  {tree: files{v2Dir + "pod/cpu.max": "much"}, err: "CPU quota"},
		"no hierarchy with the CPUs": {tree: files{"proc/7/cgroup": "1:pids:/"}, err: "no cpu cgroup"},
	} {
		t.Run(name, func(t *testing.T) {
			quotas, err := cgroup.CPUQuotas(newFake(t, c.tree).root, 7)
			if (err != nil) != (c.err != "") {
				t.Fatalf("got %v, %v", quotas, err)
			} else if err != nil {
				wantText(t, err.Error(), c.err)
			}
			if !slices.EqualFunc(quotas, c.cores, func(q cgroup.Quota, cores float64) bool { return q.Cores == cores }) {
				t.Fatalf("got %v, want %v", quotas, c.cores)
			}
			if len(quotas) > 0 {
				if got, err := quotas[0].Throttling(); err != nil ||
					got != (cgroup.Throttling{Periods: 10, Throttled: 4, Time: 3 * time.Millisecond}) {
					t.Errorf("got %+v, %v", got, err)
				}
			}
		})
	}
}
