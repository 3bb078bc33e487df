package threshold

import (
	"cmp"
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

// flowsOf returns the flows of trials that had one load.
func flowsOf(trials []*result.Trial) []*result.Flow {
	if len(trials) == 0 {
		return nil
	}
	return trials[0].Flows()
}

func requestsOf(trials []*result.Trial, names ...string) (all result.Requests) {
	for _, t := range trials {
		for _, name := range names {
			all.Add(t.Named(name).Requests)
		}
	}
	return all
}

// NoPass says in a clause why no user got through one of the trials' flows. It is empty if some user got through each.
// No check passes without that, whatever failures the user allows.
func NoPass(trials []*result.Trial) string {
	flows := flowsOf(trials)
	for _, flow := range flows {
		var of string
		if len(flows) > 1 {
			of = " of " + flow.Name
		}
		switch passes := requestsOf(trials, flow.Name); {
		case passes.OK > 0:
		case requestsOf(trials, flow.Steps...).Sent == 0 && requestsOf(trials, flow.Setup...).Failed > 0:
			causes := result.CommonestFirst(result.Merge(trials).Users.SetupErrors)
			return "no user" + of + " got through the setup (" + append(causes, "it failed")[0] + ")"
		case passes.Due() == 0:
			return "no pass" + of + " ended (a trial must outlast the setup, the steps and their think time)"
		default:
			return "no pass" + of + " succeeded (" + cmp.Or(result.Merge(trials).CommonestError(), "none could be sent") + ")"
		}
	}
	return ""
}

// limitsErrorsOf reports whether the user limits the errors of just that call or flow.
func (a Allowance) limitsErrorsOf(name string) bool {
	return slices.ContainsFunc(a, func(t Threshold) bool { return t.Has(metric.CountsLostCalls) && t.Owner == name })
}

// coversCall takes a limit on a flow to be one on its steps too, as each step that fails ends a pass.
func (a Allowance) coversCall(flows []*result.Flow, name string) bool {
	return a.covers(metric.CountsLostCalls, name) ||
		slices.ContainsFunc(flows, func(f *result.Flow) bool { return a.limitsErrorsOf(f.Name) && slices.Contains(f.Steps, name) })
}

// lossesOfUsers returns those of each call of a setup, and of each flow's passes. A limit on the target's errors
// does not cover a setup, whose calls it does not count.
func (a Allowance) lossesOfUsers(trials []*result.Trial) (all []Loss) {
	flows := flowsOf(trials)
	for _, flow := range flows {
		for _, name := range flow.Setup {
			if !a.limitsErrorsOf(name) {
				l := lossOfCalls(requestsOf(trials, name))
				l.Kind = OfSetup
				l.What = name + " calls"
				l.How += " in the setup"
				l.Metric = l.Metric.Of(name)
				all = append(all, l)
			}
		}
		if !a.limitsErrorsOf(flow.Name) {
			l := a.lossOfPasses(trials, flow)
			if len(flows) > 1 {
				l.What += " of " + flow.Name
			}
			all = append(all, l)
		}
	}
	return all
}

// lossOfPasses leaves out those that ended at a call whose failures the user allows. A limit on the whole target's errors
// allows no greater a share of the passes, as many steps or polls would dilute the failures among the calls.
func (a Allowance) lossOfPasses(trials []*result.Trial, flow *result.Flow) Loss {
	l := lossOfCalls(requestsOf(trials, flow.Name))
	l.Kind = OfPasses
	l.What = "passes"
	l.Metric = l.Metric.Of(flow.Name)
	atSteps := Loss{Of: l.Of}
	for _, t := range trials {
		passes := t.Named(flow.Name)
		atSteps.Lost += passes.Requests.Unsent // a user who never began counts as a first step that went unsent
		for _, name := range slices.Concat(flow.Setup, flow.Steps) {
			if a.limitsErrorsOf(name) {
				l.Lost -= passes.Statuses[name]
			} else if !t.Users.IsSetup(name) {
				atSteps.Lost += passes.Statuses[name]
			}
		}
	}
	if a.CoversAllCalls() && !a.forbidsShare(atSteps.Share()) {
		l.Lost -= atSteps.Lost
	}
	return l
}

// forbidsShare reports whether a limit on the whole target's errors is below that share.
func (a Allowance) forbidsShare(share float64) bool {
	return slices.ContainsFunc(a, func(t Threshold) bool {
		return t.Has(metric.CountsLostCalls) && t.Owner == "" && t.Unit == metric.Percent && !t.above && !t.Meets(100*share)
	})
}
