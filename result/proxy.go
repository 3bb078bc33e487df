package result

import (
	"cmp"
	"slices"
)

// Proxy is what stood between the generator and the server. What it used is under its name among the services.
type Proxy struct {
	Name     string    `json:"name"`
	Balance  string    `json:"balance,omitempty"`
	Replicas []Replica `json:"copies,omitempty"`
}

// Replica is one of several processes of a server, and the calls that the proxy's responses gave to it.
type Replica struct {
	Name   string `json:"name"`
	Weight int    `json:"weight,omitempty"` // in a weighted balance
	Backup bool   `json:"backup,omitempty"`
	OK     int64  `json:"ok"`
	// Failed includes the proxy's own errors, for calls that it had last sent to this replica.
	Failed int64 `json:"failed"`
	// Killed is true if an event ended it. Process then covers the time until the signal.
	Killed  bool     `json:"killed,omitempty"`
	Process *Process `json:"process,omitempty"`
}

// add adds the calls of each replica, which is known by its place.
func (p *Proxy) add(other *Proxy) {
	p.Name = cmp.Or(p.Name, other.Name)
	p.Balance = cmp.Or(p.Balance, other.Balance)
	for i, more := range other.Replicas {
		if i == len(p.Replicas) {
			p.Replicas = append(p.Replicas, Replica{Name: more.Name, Weight: more.Weight, Backup: more.Backup})
		}
		sum := &p.Replicas[i]
		sum.OK += more.OK
		sum.Failed += more.Failed
		sum.Killed = sum.Killed || more.Killed
	}
}

// HasReplica reports whether the name is that of a replica of the trial's server.
func (t *Trial) HasReplica(name string) bool {
	return t.Proxy != nil && slices.ContainsFunc(t.Proxy.Replicas, func(c Replica) bool { return c.Name == name })
}
