package lab

import (
	"net"
	"slices"

	"rpclab/internal/deploy"
	"rpclab/internal/generate"
	"rpclab/internal/observe"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/scenario"
)

// toWatch tells the probes what a deployment knows of a server.
func toWatch(s *deploy.Server, target *scenario.Target) observe.Server {
	w := observe.Server{
		Name:         s.Name,
		Title:        s.Title(),
		PID:          s.PID,
		CPUs:         s.CPUs,
		Endpoints:    scrape.Config(s.Endpoints),
		OwnEndpoints: target.IsStack,
		NoProfiles:   s.NoProfiles,
		ReadyAt:      s.Address,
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
		w.Loaded = append(w.Loaded, target.Groups[i].Addresses...)
	}
	for _, event := range target.Events {
		w.Signalled = w.Signalled || event.Kill == s.Name
		if event.Kill == s.Name && deploy.MayEnd(event) {
			w.Kills++
		}
	}
	return w
}

// loadSeen says where a load went, for the probes to tell who served it.
func loadSeen(d *deploy.Deployment, summary *generate.Summary) observe.Load {
	groups := d.Target.Groups
	load := observe.Load{Successes: summary.Requests.OK, OneServer: len(groups) == 1 && d.Target.Services == nil}
	for i := range groups {
		network := "tcp"
		if groups[i].OverQUIC() {
			network = "udp"
		}
		if !slices.Contains(load.Networks, network) {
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
	for _, address := range slices.Sorted(slices.Values(summary.Addresses)) {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = "unix:" + address
		}
		load.Addresses = append(load.Addresses, address)
	}
	return load
}
