package digest

import (
	"cmp"
	"slices"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// addressHash is the stored name of the balance that picks a replica by the client's address.
const addressHash = "address-hash"

// proxy says what stood before a trial's server, and whose cores it shared.
func proxy(t *result.Trial) string {
	if t.Proxy == nil {
		return ""
	}
	text := t.Proxy.Name
	if used := t.Process(t.Proxy.Name); used != nil {
		text += " " + sharing(t, used.CPUs)
	}
	if t.Proxy.Balance != "" {
		text += "; " + t.Proxy.Balance
	}
	if t.Proxy.Balance == addressHash {
		text += ", and one generator has one address, so one replica gets its calls"
	}
	return text
}

func sharing(t *result.Trial, cpus []int) string {
	if len(cpus) == 0 {
		return "on any core, which it shares with the generator and all else on this machine"
	}
	inUse := func(cpu int) bool { return slices.Contains(cpus, cpu) }
	server := maybe.OrZero(t.Server).CPUs
	var with clauses
	with.add(slices.ContainsFunc(server, inUse), "the server")
	with.add(len(t.Generator.CPUs) == 0 || slices.ContainsFunc(t.Generator.CPUs, inUse), "the generator")
	text := "on " + units.Cores(cpus)
	switch {
	case with != nil:
		return text + ", shared with " + units.List(with)
	case len(server) > 0:
		return text + ", apart from the server and the generator"
	}
	return text + ", apart from the generator; the server may run there too"
}

// proxyTable shows how near each proxy is to its own limit, and what it carries in both directions together.
func proxyTable(rounds []Rounds) Table {
	var rows []Rounds
	for _, r := range rounds {
		if r.ran() && r.Trials[0].Proxy != nil {
			rows = append(rows, r.ofService(r.Trials[0].Proxy.Name))
		}
	}
	cpu := metric.CPU.Metric
	if !slices.ContainsFunc(rows, func(r Rounds) bool { return r.Reading(cpu).OK }) {
		return Table{}
	}
	return byPart("proxy", rows, func(row *fields, r Rounds) {
		carried := func(t *result.Trial) float64 { return float64(t.Bytes.Sent + t.Bytes.Received) }
		row.add("bytes a second", r.median(func(t *result.Trial) Cell {
			return Bytes.when(carried(t)/t.ElapsedS, carried(t)*t.ElapsedS > 0)
		}))
		row.add("proxy's CPU/MB", r.median(func(t *result.Trial) Cell {
			used := cmp.Or(t.Process(r.part), &result.Process{}).CPUTimeS()
			return Seconds.when(1e6*used/carried(t), used*carried(t) > 0)
		}))
		row.add("proxy's "+cpu.Heading, r.cell(cpu))
		row.add("server's "+cpu.Heading, r.ofService("").cell(cpu))
	})
}

// replica is one over a variant's rounds, each as if that replica had been the whole server.
type replica struct {
	Rounds
	weight int
	killed bool
	allOK  int64 // of the variant
}

func replicasOf(r Rounds) (all []replica) {
	for _, t := range r.Trials {
		for i, c := range maybe.OrZero(t.Proxy).Replicas {
			if i == len(all) {
				all = append(all, replica{Rounds: Rounds{Variant: r.Variant, part: c.Name}, weight: c.Weight, allOK: r.Total.Requests.OK})
			}
			own := &result.Trial{Server: c.Process}
			own.Requests = result.Requests{Sent: c.OK + c.Failed, OK: c.OK, Failed: c.Failed}
			all[i].Trials = append(all[i].Trials, own)
			all[i].killed = all[i].killed || c.Killed
		}
	}
	for i := range all {
		all[i].Total = result.Merge(all[i].Trials)
	}
	return all
}

func replicaTable(rounds []Rounds) Table {
	return tabulate(slices.Concat(list.Map(rounds, replicasOf)...), func(row *fields, r replica) {
		if r.killed {
			r.part += " (killed)"
		}
		calls := r.Total.Requests
		row.text("replica", r.part)
		row.text("target", r.String())
		row.add("weight", Count.positive(float64(r.weight)))
		row.add("ok", count(calls.OK))
		row.add("share", share(calls.OK, r.allOK))
		row.add("failed", count(calls.Failed)).usual = count(0)
		row.metric(r.Rounds, metric.CPUPerRequest.Metric)
		row.metric(r.Rounds, metric.PeakMemory.Metric)
	})
}
