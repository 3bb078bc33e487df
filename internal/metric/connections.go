package metric

import "rpclab/result"

func reuse(t *result.Trial) Reading {
	if t.Connections.Reuse == nil {
		return Missing("no call went on a connection")
	}
	return measured(100 * *t.Connections.Reuse)
}

func resumed(t *result.Trial) Reading {
	if t.Connections.Opened == 0 {
		return Missing("no connection was opened")
	}
	return measured(100 * float64(t.Connections.Resumed) / float64(t.Connections.Opened))
}

// connectTime includes TLS.
func connectTime(t *result.Trial, q float64) Reading {
	if t.Network == nil || t.Network.ConnectTimes.IsZero() {
		return Missing("the time to connect was not measured")
	}
	return sampled(&t.Network.ConnectTimes, nil, q)
}

const noneHeld = "no connection was to be held"

func whenHeld(of func(*result.Held) Reading) measure {
	return func(t *result.Trial) Reading {
		if t.Held == nil {
			return Missing(noneHeld)
		}
		return of(t.Held)
	}
}

func heldToEnd(h *result.Held) int64    { return h.AtEnd }
func notHeldToEnd(h *result.Held) int64 { return h.Asked - h.AtEnd }
func drops(h *result.Held) int64        { return h.Dropped }
func failedSetups(h *result.Held) int64 { return h.Failed + h.Untried }

func shareOfAsked(of func(*result.Held) int64) measure {
	return whenHeld(func(h *result.Held) Reading { return measured(100 * float64(of(h)) / float64(h.Asked)) })
}

func numberOf(of func(*result.Held) int64) measure {
	return whenHeld(func(h *result.Held) Reading { return measured(float64(of(h))) })
}

func setupRate(h *result.Held) Reading           { return measured(h.SetupRate) }
func serverMemoryEach(h *result.Held) Reading    { return perConnection(h, h.Server) }
func generatorMemoryEach(h *result.Held) Reading { return perConnection(h, h.Generator) }

func perConnection(h *result.Held, m *result.HeldMemory) Reading {
	if m != nil && m.PerConnectionBytes != nil {
		return measured(*m.PerConnectionBytes)
	}
	if why := h.WhyUndivided(m); why != "" {
		return Missing("%s", why)
	}
	return Missing("not every trial has it")
}

// minFurther connections outweigh a heap's own steps of growth.
const minFurther = 1000

func residentGrowth(g *result.HeldGrowth) int64 { return g.ResidentBytes }
func reservedGrowth(g *result.HeldGrowth) int64 { return g.ReservedBytes }

func perFurtherConnection(bytes func(*result.HeldGrowth) int64) measure {
	return whenHeld(func(h *result.Held) Reading {
		if whole := serverMemoryEach(h); !whole.OK {
			return whole
		}
		further := h.Server.Further
		switch {
		case further == nil || further.Connections < minFurther:
			return Missing("it takes %d connections after the first quarter, at a pace that leaves time to read the server", minFurther)
		case bytes(further) <= 0:
			return Missing("it did not grow after the first quarter of the connections")
		case bytes(further) < further.ResidentBytes/2:
			return Missing("the connections mostly used address space that was reserved before them")
		}
		return measured(float64(bytes(further)) / float64(further.Connections))
	})
}

// dueSetup ranks the connections that opened among all that were due, with every other after them.
func dueSetup(t *result.Trial, q float64) Reading {
	h := t.Held
	if h == nil {
		return Missing(noneHeld)
	}
	rank := result.Rank(q, h.Asked)
	if rank > h.SetupTimes.Count() {
		return Missing("falls among the connections that did not open: %d of %d", h.Asked-h.Opened, h.Asked)
	}
	return timed(h.SetupTimes.AtRank(rank), q, h.SetupTimes.Count())
}

func timedSetup(t *result.Trial, q float64) Reading {
	if t.Held == nil {
		return Missing(noneHeld)
	}
	return sampled(&t.Held.SetupTimes, t.Held.Setup, q)
}
