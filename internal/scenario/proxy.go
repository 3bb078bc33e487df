package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/spell"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

const (
	noProxy     = "none"
	maxReplicas = 32
)

// Proxy says what stands between the generator and a target's server.
type Proxy struct {
	// Via names the service that the load goes to, or is empty. A proxy that rpclab knows is a service too.
	Via string
	// That service is a Program, or the relay if Relay is set, or else the user's own, which listens on Address.
	Program *proxy.Program
	Relay   *Relay
	Address string
	// Envoy is set if the Program is Envoy, and was given settings. It is otherwise no part of a fingerprint.
	Envoy *Envoy `json:",omitempty"`

	Balance string
	// Replicas, if there are any, run in place of the target's own process.
	Replicas []Replica
}

// proxyOptions are the keys that Replicas come from.
type proxyOptions struct {
	replicas int
	weights  []int
	backup   bool
}

var viaKey = &keys.Key{Name: "via", Arg: "PROXY", Unset: noProxy,
	Help: "put nginx, haproxy, traefik, envoy, rpclab's own relay or one of the services in front",
	Type: in(keys.Word, &aTarget.Via)}

var proxyKeys = topic("Proxies", keys.TargetScope, keys.Sending, keys.Shapes, keys.Table{
	viaKey,
	{Name: "replicas", Help: "start this many replicas of the server behind the proxy, and count each one's calls",
		Type: to(keys.Integer(1, maxReplicas), func(o *options) *int { return &o.server.replicas })},
	{Name: "balance", Needs: needs(replicas), Unset: "round-robin, or weighted with weights",
		Help: "how the proxy picks a replica: " + strings.Join(proxy.Balances, ", "),
		Type: in(keys.OneOf(proxy.Balances...), &aTarget.Balance)},
	{Name: "weights", Needs: needs(replicas, weighted), Help: "each replica's share of a weighted balance, such as 3,1",
		Type: to(keys.CommaList(keys.Integer(1, proxy.MaxWeight)), func(o *options) *[]int { return &o.server.weights })},
	{Name: "backup", Needs: needs(replicas), Help: "start one more replica, which gets calls only while all the others are down",
		Type: to(keys.Boolean, func(o *options) *bool { return &o.server.backup })},
})

// finishProxy makes a service of the proxy, and reads the replicas. It follows the target's groups.
func (s *Scenario) finishProxy(t *Target, o *options, src *source) error {
	t.Balance = ""
	if err := t.findProxy(o); err != nil {
		return o.given["via"].Fault(err)
	}
	if t.Relay != nil {
		return t.finishRelay(o)
	}
	if o.server.replicas > 1 || o.server.replicas == 1 && (t.Program != nil || o.server.backup) {
		if err := s.replicate(t, o, src); err != nil {
			return o.given["replicas"].Fault(err)
		}
	}
	for i := 0; t.Program != nil && i < len(t.Groups); i++ {
		if err := t.checkProxied(&t.Groups[i], o.server.backup); err != nil {
			return o.given["via"].Faultf("for %s: %w", t.Name, err)
		}
	}
	if t.Program != nil && t.Via == proxy.Envoy {
		return t.finishEnvoy(o)
	}
	return nil
}

func (t *Target) findProxy(o *options) error {
	names := []string{noProxy, relay.Name}
	for _, p := range proxy.Programs {
		names = append(names, p.Name)
	}
	for _, service := range t.Services {
		names = append(names, service.Name)
		if service.Name != t.Via {
			continue
		}
		own := o.ports[t.Via]
		if own == nil || !own.in(service.told()) {
			return fmt.Errorf("the load would go to ${port.%s}, which that service is not told; put it in its start, env or config", t.Via)
		}
		t.Address = "127.0.0.1:" + strconv.Itoa(own.number)
		return nil
	}
	if strings.EqualFold(t.Via, relay.Name) {
		t.Via, t.Relay = relay.Name, &Relay{}
		return nil
	}
	var known bool
	t.Program, known = proxy.Find(strings.ToLower(t.Via))
	switch {
	case known:
		t.Via = t.Program.Name
		own := Process{Start: Command{Args: t.Program.Command}, ReadyTimeout: defaultReadyTimeout}
		t.Services = append(slices.Clip(t.Services), Service{t.Via, own})
	case t.Via != "" && !strings.EqualFold(t.Via, noProxy):
		return fmt.Errorf("%q is not nginx, haproxy, traefik, envoy, relay, none or a service%s", t.Via, spell.Suggest(t.Via, names))
	default:
		t.Via = ""
	}
	return nil
}

// checkProxied refuses a load that a proxy which rpclab knows cannot carry.
func (t *Target) checkProxied(g *spec.Group, backup bool) error {
	if g.OtherRoutes != nil {
		return errors.New("its flow reaches several servers or protocols; start the proxy as a service, and give its URLs")
	}
	switch {
	case g.OverQUIC():
		return fmt.Errorf("rpclab cannot put %s before QUIC, which HTTP/3 and WebTransport use", t.Via)
	case g.ResolveEvery > 0:
		return errors.New("the proxy is given the server's addresses once, so it cannot go with resolve-every")
	case t.Relay != nil: // which carries any bytes
		return nil
	case g.Transport() == spec.TCP || g.Transport() == spec.HTTPTunnel:
		return fmt.Errorf("rpclab cannot put %s before %s://, whose calls are not HTTP requests", t.Via, g.Scheme)
	case g.Transport() == spec.HTTPUpgrade && t.Replicas != nil:
		return fmt.Errorf("a proxy cannot mark a %s's messages, so the calls of each replica could not be counted; leave out replicas",
			g.Protocol.Title)
	}
	unix := slices.ContainsFunc(g.Addresses, isUnix)
	return t.Program.Check(proxy.Needs{Balance: t.Balance, Backup: backup && t.Replicas != nil, Unix: unix})
}

// missingProxy returns nil unless the proxy is a program that this machine lacks, or a relay that it cannot run.
func (p *Proxy) missingProxy() error {
	if p.Relay != nil {
		return p.Relay.Available()
	}
	if p.Program == nil {
		return nil
	}
	return p.Program.Available()
}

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
		return errors.New("they need a proxy in front: give via nginx, haproxy, traefik or envoy")
	case t.Program == nil:
		return fmt.Errorf("rpclab cannot tell service %s of the replicas; "+
			"give via nginx, haproxy, traefik or envoy, or make each replica a service", t.Via)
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
