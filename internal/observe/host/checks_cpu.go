package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/base/units"
	"rpclab/internal/observe/cgroup"
)

// Past these, a finding is a concern.
const (
	maxLoad      = 0.10
	maxSteal     = 0.02
	maxThrottled = 0.01
	maxLate      = 500 * time.Microsecond
)

const (
	sharedCore = "A server on this machine would share its core with the generator. Run the server on another machine."
	runRemote  = "rpclab run URL"
)

func checkCores(_ context.Context, m *machine) (reading, error) {
	r := reading{value: strconv.Itoa(len(m.cpus)), number: number(len(m.cpus))}
	if len(m.cpus) < 2 {
		r.concern, r.remedy = sharedCore, runRemote
	}
	return r, nil
}

func checkPhysicalCores(_ context.Context, m *machine) (reading, error) {
	cores, _, err := m.topology()
	r := reading{value: strconv.Itoa(cores), number: number(cores)}
	if cores < 2 && len(m.cpus) > 1 { // with one CPU, checkCores has said it
		r.concern = "The cores are hyperthreads of one. " + sharedCore
		r.remedy = runRemote
	}
	return r, err
}

func checkAffinity(_ context.Context, m *machine) (reading, error) {
	online, err := m.list("cpu/online")
	if err != nil {
		return reading{}, err
	}
	_, threads, err := m.topology()
	r := reading{value: fmt.Sprintf("%s, of %d online", units.Cores(m.cpus), len(online))}
	if len(threads) > len(m.cpus) {
		_, list, _ := strings.Cut(units.Cores(threads), " ")
		r.concern = "rpclab may use only some hyperthreads of its cores, and work on the others slows it unseen. Give it whole cores."
		r.remedy = "taskset -c " + list + " rpclab doctor"
	}
	return r, err
}

func checkNodes(_ context.Context, m *machine) (reading, error) {
	nodes, err := m.nodes()
	r := reading{value: strconv.Itoa(len(nodes)), number: number(len(nodes))}
	if len(nodes) > 1 {
		r.concern = "Another node's memory is slower, and where a server's lands changes from trial to trial. " +
			"Set numa-node in the scenario, or stay on one node."
		r.remedy = fmt.Sprintf("numactl --cpunodebind=%d --membind=%[1]d rpclab doctor", nodes[0])
	}
	return r, err
}

func checkGovernor(_ context.Context, m *machine) (reading, error) {
	governor, err := m.governor()
	r := reading{value: governor}
	if governor != "performance" {
		r.concern = "The cores may not run at full speed, so a lightly loaded server looks slower and costlier than it is."
		r.remedy = setGovernor("performance")
	}
	return r, err
}

func setGovernor(name string) string {
	return writeTo(name, "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor")
}

// writeTo returns the command that sets a kernel's file, whose name is quoted already.
func writeTo(value, file string) string { return "echo " + value + " | sudo tee " + file }

func lift(q cgroup.Quota) string { return writeTo(q.Unlimited, shellquote.Join(q.File)) }

const liftQuota = "Lift the quota; for a container, start it with --cpuset-cpus in place of --cpus."

func checkQuota(_ context.Context, m *machine) (reading, error) {
	quotas, err := cgroup.CPUQuotas(m.root, m.pid)
	r := reading{value: "none on " + units.Counted(len(m.cpus), "core"), number: number(m.cpuLimit(quotas))}
	if len(quotas) == 0 {
		return r, err
	}
	r.value = fmt.Sprintf("%s of %s", units.Number(quotas[0].Cores), units.Counted(len(m.cpus), "core"))
	if quotas[0].Cores < float64(len(m.cpus)) {
		r.concern = "Once the quota is spent the kernel pauses rpclab and its servers, which shows as latency. " + liftQuota
		r.remedy = lift(quotas[0])
		r.reach = func(want float64) string {
			if want > float64(len(m.cpus)) {
				return ""
			}
			return lift(quotas[0])
		}
	}
	return r, nil
}

// checkThrottling looks at every quota, as a loose one that others share may be the one that runs out.
func checkThrottling(_ context.Context, m *machine) (reading, error) {
	quotas, err := cgroup.CPUQuotas(m.root, m.pid)
	r := reading{value: "none", number: number(0)}
	worst := 0.0
	for _, q := range quotas {
		t, err := q.Throttling()
		if err != nil {
			return r, err
		}
		if share := float64(t.Throttled) / float64(max(t.Periods, 1)); share > worst {
			worst = share
			r = reading{
				value:  fmt.Sprintf("%s of %s so far", units.Percent(share), units.Counted(t.Periods, "period")),
				number: number(share), remedy: lift(q),
			}
		}
	}
	if worst > maxThrottled {
		r.concern = "The kernel has been pausing this cgroup for spending its quota. " + liftQuota
	}
	return r, err
}

func checkLoad(ctx context.Context, m *machine) (reading, error) {
	const busiest = "ps -eo pcpu,pid,comm --sort=-pcpu | head"
	spent, _, err := m.watch(ctx, m.rest)
	if err != nil {
		return reading{}, err
	}
	share := spent.busy / spent.total()
	r := reading{value: units.Percent(share) + " of the cores' time", number: number(share), reach: func(float64) string { return busiest }}
	if share > maxLoad {
		r.concern = "Other work is using these cores. Find it and stop it; in a container, look on the host too."
		r.remedy = busiest
	}
	return r, nil
}

func checkSteal(ctx context.Context, m *machine) (reading, error) {
	_, kind := processor(m)
	if kind == physical {
		return reading{value: "none, with no hypervisor", number: number(0)}, nil
	}
	spent, ever, err := m.watch(ctx, m.spin)
	switch {
	case err != nil:
		return reading{}, err
	case ever.stolen == 0:
		return reading{}, errors.New("none has been reported since boot, and some hypervisors never report it")
	case spent.busy+spent.stolen == 0:
		return reading{}, errors.New("the cores could not be kept busy")
	}
	// Idle time is left out: under a quota not every core can be kept busy.
	share := spent.stolen / (spent.busy + spent.stolen)
	r := reading{value: units.Percent(share) + " of busy cores' time", number: number(share)}
	if share > maxSteal {
		r.concern = "The hypervisor gives these cores to other guests. Move to dedicated cores, or average the noise over more rounds."
		r.remedy = "rpclab compare --rounds 20 TARGET..."
	}
	return r, nil
}

func checkTimer(ctx context.Context, m *machine) (reading, error) {
	late, err := m.lateness(ctx)
	if err != nil {
		return reading{}, err
	}
	slices.Sort(late)
	p50, p90 := late[(len(late)-1)/2], late[(len(late)*9-1)/10]
	r := reading{value: fmt.Sprintf("%s late at p90, %s at p50", units.Duration(p90), units.Duration(p50)), number: number(p90.Seconds())}
	if p90 > maxLate {
		r.concern = "An open loop sends its calls late, and that counts as latency. " +
			"Free the cores, or use a closed loop, which has no due times to keep."
		r.remedy = "rpclab run --concurrency 50 TARGET"
	}
	return r, nil
}
