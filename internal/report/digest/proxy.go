package digest

import (
	"cmp"
	"slices"
	"strconv"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/internal/deploy/proxy"
	"rpclab/result"
)

// Proxy says what stood before a trial's server, and whose cores it shared.
func Proxy(t *result.Trial) string {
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
	if t.Proxy.Balance == proxy.AddressHash {
		text += ", and one generator has one address, so one copy gets its calls"
	}
	return text
}

func sharing(t *result.Trial, cpus []int) string {
	if len(cpus) == 0 {
		return "on any core, which it shares with the generator and all else on this machine"
	}
	var with []string
	overlap := func(others []int) bool {
		return slices.ContainsFunc(others, func(cpu int) bool { return slices.Contains(cpus, cpu) })
	}
	pinned := t.Server != nil && len(t.Server.CPUs) > 0
	if pinned && overlap(t.Server.CPUs) {
		with = append(with, "the server")
	}
	if len(t.Generator.CPUs) == 0 || overlap(t.Generator.CPUs) {
		with = append(with, "the generator")
	}
	switch text := "on " + units.Cores(cpus); {
	case with != nil:
		return text + ", shared with " + units.List(with)
	case pinned:
		return text + ", apart from the server and the generator"
	default:
		return text + ", apart from the generator; the server may run there too"
	}
}

// proxyTable shows how near each proxy is to its own limit, and what it carries in both directions together.
func proxyTable(list []*standing) Table {
	var rows []row
	for _, s := range list {
		if len(s.trials) > 0 && s.trials[0].Proxy != nil {
			rows = append(rows, row{standing: s, part: s.trials[0].Proxy.Name})
		}
	}
	share := func(upper, lower string, of func(*result.Trial, *result.Process) float64) Column[row] {
		return Column[row]{Upper: upper, Lower: lower, Cell: func(r row) string {
			return pick(r.usage(of), stats.Median, func(share float64) string { return units.Number(100*share) + "%" })
		}}
	}
	ofCore := func(t *result.Trial, p *result.Process) float64 {
		if p == nil || t.ElapsedS <= 0 {
			return 0
		}
		return p.CPUS() / t.ElapsedS
	}
	if !slices.ContainsFunc(rows, func(r row) bool { return r.usage(ofCore) != nil }) {
		return Table{}
	}
	carried := func(upper, lower string, format func(float64) string, of func(bytes, elapsedS, cpuS float64) float64) Column[row] {
		return Column[row]{Upper: upper, Lower: lower, Cell: func(r row) string {
			return pick(r.usage(func(t *result.Trial, p *result.Process) float64 {
				if bytes := float64(t.Bytes.Sent + t.Bytes.Received); bytes > 0 && t.ElapsedS > 0 {
					return of(bytes, t.ElapsedS, p.CPUS())
				}
				return 0
			}), stats.Median, format)
		}}
	}
	return byName("proxy", rows,
		carried("bytes", "a second", units.Size, func(bytes, elapsedS, _ float64) float64 { return bytes / elapsedS }),
		carried("proxy's", "CPU/MB", units.Seconds, func(bytes, _, cpuS float64) float64 { return cpuS / (bytes / 1e6) }),
		share("proxy's CPU,", "of one core", ofCore),
		share("server's CPU,", "of one core", func(t *result.Trial, _ *result.Process) float64 { return ofCore(t, t.Server) }))
}

// replicaRow is one copy over a variant's rounds.
type replicaRow struct {
	result.Replica
	target string
	allOK  int64
	cpuS   float64
	peak   uint64
	// watched is true if every round has its figures.
	watched bool
}

func replicaRows(target string, trials []*result.Trial) (rows []replicaRow) {
	var allOK int64
	for _, t := range trials {
		allOK += t.Requests.OK
		for i, c := range result.OrZero(t.Proxy).Replicas {
			if i == len(rows) {
				rows = append(rows, replicaRow{Replica: result.Replica{Name: c.Name, Weight: c.Weight}, target: target, watched: true})
			}
			r, used := &rows[i], result.OrZero(c.Process)
			r.OK = r.OK + c.OK
			r.Failed = r.Failed + c.Failed
			r.Killed = r.Killed || c.Killed
			r.watched = r.watched && c.Process != nil
			r.cpuS, r.peak = r.cpuS+used.CPUS(), max(r.peak, used.RSSPeakBytes)
		}
	}
	for i := range rows {
		rows[i].allOK = allOK
	}
	return rows
}

func replicaTable(list []*standing) Table {
	var rows []replicaRow
	for _, s := range list {
		rows = append(rows, replicaRows(s.name, s.trials)...)
	}
	return tabulateReplicas(rows)
}

// Replicas is the table of one trial's copies.
func Replicas(t *result.Trial) Table {
	return tabulateReplicas(replicaRows(absent, []*result.Trial{t}))
}

func tabulateReplicas(rows []replicaRow) Table {
	type column = Column[replicaRow]
	when := func(holds bool, text string) string { return map[bool]string{true: text, false: absent}[holds] }
	return Tabulate(rows, []column{
		{Lower: "copy", Cell: func(r replicaRow) string { return r.Name + map[bool]string{true: " (killed)"}[r.Killed] }},
		{Lower: "target", Cell: func(r replicaRow) string { return cmp.Or(r.target, absent) }},
	},
		column{Lower: "weight", Cell: func(r replicaRow) string { return when(r.Weight > 0, strconv.Itoa(r.Weight)) }},
		column{Lower: "ok", Cell: func(r replicaRow) string { return units.Count(r.OK) }},
		column{Lower: "share", Cell: func(r replicaRow) string { return when(r.allOK > 0, units.Share(r.OK, max(r.allOK, 1))) }},
		column{Lower: "failed", Usual: "0", Cell: func(r replicaRow) string { return units.Count(r.Failed) }},
		column{Lower: "CPU/req", Cell: func(r replicaRow) string {
			return when(r.watched && r.cpuS > 0 && r.OK+r.Failed > 0, units.Seconds(r.cpuS/float64(max(r.OK+r.Failed, 1))))
		}},
		column{Upper: "memory", Lower: "peak", Cell: func(r replicaRow) string { return when(r.peak > 0, units.Size(float64(r.peak))) }},
	)
}
