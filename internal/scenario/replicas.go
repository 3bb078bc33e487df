package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"rpclab/internal/deploy/proxy"
)

// Replica is one of several processes of a target's server.
type Replica struct {
	Service
	Weight int
	Backup bool
	// ports maps each port of the target's own server to this replica's.
	ports map[string]string
}

// Address returns the replica's counterpart of an address, or false if that is not the server's.
func (c *Replica) Address(ofServer string) (string, bool) {
	host, port, _ := net.SplitHostPort(ofServer)
	own, ok := c.ports[port]
	return net.JoinHostPort(host, own), ok
}

func (s *Scenario) replicate(t *Target, o *options, src *source) error {
	t.Balance = cmp.Or(o.target.Balance, proxy.RoundRobin)
	if o.target.Balance == "" && o.server.weights != nil {
		t.Balance = proxy.Weighted
	}
	switch {
	case t.Via == "":
		return errors.New("they need a proxy in front: give via nginx, haproxy or traefik")
	case t.Program == nil:
		return fmt.Errorf("rpclab cannot tell service %s of the replicas; "+
			"give via nginx, haproxy or traefik, or make each replica a service", t.Via)
	case t.Start.Args == nil:
		return errors.New("rpclab can replicate only a server that it starts; for running ones, give each with address")
	case t.Balance == proxy.Weighted && len(o.server.weights) != o.server.replicas:
		return fmt.Errorf("a weighted balance takes as many weights as replicas, and has %d for %d",
			len(o.server.weights), o.server.replicas)
	}
	for i := 0; i < o.server.replicas || i == o.server.replicas && o.server.backup; i++ {
		own := o
		if i > 0 {
			var err error
			own, err = s.readAgain(t, o, src)
			if err != nil {
				return err
			}
		}
		c := Replica{Service: Service{TheServer + "-" + strconv.Itoa(i+1), own.target.Process}, Weight: 1, ports: map[string]string{}}
		c.Backup = i == o.server.replicas
		if c.Backup {
			c.Name = "backup"
		} else if t.Balance == proxy.Weighted {
			c.Weight = o.server.weights[i]
		}
		for name, p := range o.ports {
			if !t.shares(name, p) && own.ports[name] != nil {
				c.ports[strconv.Itoa(p.number)] = strconv.Itoa(own.ports[name].number)
			}
		}
		if err := t.addReplica(c); err != nil {
			return err
		}
	}
	return nil
}

// shares reports whether all replicas have the same port of that name, as it is a service's.
func (t *Target) shares(name string, p *port) bool {
	return name != "" && slices.ContainsFunc(t.Services, func(s Service) bool { return p.in(s.told()) })
}

// readAgain reads the target's keys with new ports for its server.
func (s *Scenario) readAgain(t *Target, first *options, src *source) (_ *options, err error) {
	o := s.options(first.free)
	for name, p := range first.ports {
		if t.shares(name, p) {
			o.ports[name] = new(*p)
		}
	}
	o, err = o.with(src.layers()...)
	if err == nil {
		err = s.dealEndpoints(&o, src)
	}
	if err == nil && o.target.Stack != "" {
		err = o.useStack()
	}
	return &o, err
}

func (t *Target) addReplica(c Replica) error {
	if slices.ContainsFunc(t.Services, func(s Service) bool { return s.Name == c.Name }) {
		return fmt.Errorf("a replica is named %s, and so is a service", c.Name)
	}
	for _, g := range t.Groups {
		if address, ok := c.Address(g.Addresses[0]); ok {
			if !c.Ready.given() {
				c.Ready.Address = address
			}
			t.Replicas = append(t.Replicas, c)
			return nil
		}
	}
	return errors.New("each replica needs a port of its own: put ${port} in the url, and in start or env")
}
