package lab

import (
	"net"
	"slices"

	"rpclab/internal/deploy"
	"rpclab/internal/generate"
	"rpclab/internal/observe"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// toWatch tells the probes what a deployment knows of a server.
func toWatch(s *deploy.Server, target *scenario.Target) observe.Server {
	w := observe.Server{
		Name:        s.Name,
		Title:       deploy.Title(s.Name),
		PID:         s.PID,
		Cgroup:      s.Cgroup,
		Unwatchable: s.Unwatchable,
		CPUs:        s.CPUs,
		Endpoints:   scrape.Config(s.Endpoints),
		NoProfiles:  s.NoProfiles,
		ReadyAt:     s.Address,
	}
	if s.Started() {
		w.Exited = s.Exited
	}
	switch {
	case s.Replica != nil:
		own, _ := s.Replica.Address(target.Groups[0].Addresses[0])
		w.Role, w.Serves = observe.Replica, []string{own}
	case s.IsMain():
		w.Role, w.Serves = observe.Main, target.Groups[0].Addresses
	}
	for i := range target.Groups {
		for _, route := range target.Groups[i].Routes() {
			w.Loaded = append(w.Loaded, route.Addresses...)
		}
	}
	for _, event := range target.Events {
		if event.Kill == s.Name {
			w.Signals++
		}
	}
	return w
}

// loadSeen says where a load went, for the probes to tell who served it.
func loadSeen(d *deploy.Deployment, summary *generate.Summary) observe.Load {
	groups := d.Target.Groups
	load := observe.Load{Successes: summary.Requests.OK}
	load.OneServer = len(groups) == 1 && groups[0].OtherRoutes == nil && d.Target.Services == nil
	for i := range groups {
		if network := networkOf(&groups[i]); !slices.Contains(load.Networks, network) {
			load.Networks = append(load.Networks, network)
		}
		if direct := d.Direct[i]; direct != nil { // where rpclab's own proxy sends the load
			load.Addresses = append(load.Addresses, direct.Addresses...)
		} else if len(summary.Addresses) == 0 {
			load.Addresses = append(load.Addresses, groups[i].Addresses...)
		}
	}
	if load.Addresses != nil {
		return load
	}
	for _, address := range summary.Addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = "unix:" + address
		}
		load.Addresses = append(load.Addresses, address)
	}
	return load
}

func networkOf(g *spec.Group) string {
	if g.OverQUIC() {
		return "udp"
	}
	return "tcp"
}
