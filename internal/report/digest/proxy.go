package digest

import (
	"slices"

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
	server := result.OrZero(t.Server).CPUs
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
func proxyTable(list []Rounds) Table {
	var rows []Rounds
	for _, r := range list {
		if r.ran() && r.Trials[0].Proxy != nil {
			rows = append(rows, r.ofService(r.Trials[0].Proxy.Name))
		}
	}
	cpu := metric.CPU.Metric
	if !slices.ContainsFunc(rows, func(r Rounds) bool { return r.Reading(cpu).OK }) {
		return Table{}
	}
	carried := func(heading string, unit Unit, of func(bytes, elapsedS, cpuS float64) float64) column[Rounds] {
		return col(heading, func(r Rounds) Cell {
			return r.median(func(t *result.Trial) Cell {
				p := t.Process(r.part)
				bytes := float64(t.Bytes.Sent + t.Bytes.Received)
				if p == nil || bytes <= 0 || t.ElapsedS <= 0 {
					return Cell{}
				}
				return unit.positive(of(bytes, t.ElapsedS, p.CPUS()))
			})
		})
	}
	return byPart("proxy", rows,
		carried("bytes a second", Bytes, func(bytes, elapsedS, _ float64) float64 { return bytes / elapsedS }),
		carried("proxy's CPU/MB", Seconds, func(bytes, _, cpuS float64) float64 { return cpuS / (bytes / 1e6) }),
		col("proxy's "+cpu.Heading, func(r Rounds) Cell { return r.cell(cpu) }),
		col("server's "+cpu.Heading, func(r Rounds) Cell { return r.ofService("").cell(cpu) }),
	)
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
		for i, c := range result.OrZero(t.Proxy).Replicas {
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

func replicaTable(list []Rounds) Table {
	usage := []column[Rounds]{metricColumn(metric.CPUPerRequest.Metric), metricColumn(metric.PeakMemory.Metric)}
	return tabulate(slices.Concat(Map(list, replicasOf)...), slices.Insert(through(func(r replica) Rounds { return r.Rounds }, usage), 0,
		words("replica", func(r replica) string {
			if r.killed {
				return r.part + " (killed)"
			}
			return r.part
		}),
		words("target", replica.String),
		col("weight", func(r replica) Cell { return Count.positive(float64(r.weight)) }),
		col("ok", func(r replica) Cell { return count(r.Total.Requests.OK) }),
		col("share", func(r replica) Cell { return share(r.Total.Requests.OK, r.allOK) }),
		col("failed", func(r replica) Cell { return count(r.Total.Requests.Failed) }).unlessAll(count(0)),
	)...)
}
