package result

import (
	"maps"
	"slices"
)

// Flow is what each of a load's virtual users does. Its lists name each call once, in the order first made.
type Flow struct {
	// Name is the key of its passes in [Users].
	Name  string   `json:"name"`
	Setup []string `json:"setup,omitempty"`
	Steps []string `json:"steps"`
}

// Users is what a trial's virtual users did beside the steps of their flows, which are the trial's calls.
type Users struct {
	// Flows has each flow, by its group's name or else as "flow". A pass through it counts as one request. Its latency is
	// the time that the user waited, without think time and setup. A failed pass has its failed call's name as its status.
	Flows map[string]Metrics `json:"flows"`
	// Setup has each call of a setup, in the warm-up too. They are in no other metric.
	Setup map[string]Metrics `json:"setup,omitempty"`
	// SetupErrors counts their failures by text, for a bounded number of texts.
	SetupErrors map[string]int64 `json:"setup_errors,omitempty"`
	// SetupsAgain counts the steps whose status sent a user through the setup again.
	SetupsAgain int64 `json:"setups_again,omitempty"`
}

// PassesPerS is the unit of a flow's rate, in a threshold or a comparison.
const PassesPerS = "passes/s"

// IsFlow reports whether a flow has that name. u may be nil.
func (u *Users) IsFlow(name string) bool {
	if u == nil {
		return false
	}
	_, found := u.Flows[name]
	return found
}

// IsSetup reports whether a call of a setup has that name. u may be nil.
func (u *Users) IsSetup(name string) bool {
	if u == nil {
		return false
	}
	_, found := u.Setup[name]
	return found
}

// all returns the metrics of each flow and each call of a setup. u may be nil.
func (u *Users) all() []Metrics {
	if u == nil {
		return nil
	}
	return slices.AppendSeq(slices.Collect(maps.Values(u.Flows)), maps.Values(u.Setup))
}

// named returns every map of the trial that has metrics by name.
func (t *Trial) named() []map[string]Metrics {
	if t.Users == nil {
		return []map[string]Metrics{t.Calls}
	}
	return []map[string]Metrics{t.Calls, t.Users.Flows, t.Users.Setup}
}

// Named returns the metrics of the call, the call of a setup or the flow that has the name. They are empty if none has.
func (t *Trial) Named(name string) Metrics {
	for _, all := range t.named() {
		if m, found := all[name]; found {
			return m
		}
	}
	return Metrics{}
}

// Flows returns those of the trial's loads.
func (t *Trial) Flows() (flows []*Flow) {
	for _, load := range t.Loads() {
		if load.Flow != nil {
			flows = append(flows, load.Flow)
		}
	}
	return flows
}

// CallNames returns the keys of Calls: the steps of each flow in their order, and then the others by name.
func (t *Trial) CallNames() (names []string) {
	placed := map[string]bool{}
	for _, flow := range t.Flows() {
		for _, step := range flow.Steps {
			if _, found := t.Calls[step]; found && !placed[step] {
				names = append(names, step)
				placed[step] = true
			}
		}
	}
	for name := range t.Calls {
		if !placed[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names[len(placed):])
	return names
}

// CommonestError returns the text of the most failures among the calls or, if none failed, among those of a setup.
// It is empty if there is none.
func (t *Trial) CommonestError() string {
	texts := CommonestFirst(t.Errors)
	if t.Users != nil {
		texts = append(texts, CommonestFirst(t.Users.SetupErrors)...)
	}
	return append(texts, "")[0]
}
