package deploy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net/netip"
	"reflect"
	"slices"
	"strconv"

	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/engine/dial"
	"rpclab/internal/observe/host"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// StartProxy follows Start. It starts the target's proxy and turns the groups to it, or returns nil if there is none.
func (d *Deployment) StartProxy(ctx context.Context) (_ *Server, err error) {
	target := d.Target
	if target.Via == "" {
		return nil, nil
	}
	all := processes(target)
	service := all[slices.IndexFunc(all, func(s scenario.Service) bool { return s.Name == target.Via })]
	switch {
	case target.Program != nil:
		err = d.configureProxy(ctx, &service.Process)
	case target.Relay != nil:
		err = d.configureRelay(ctx, &service.Process)
	case target.Address != "":
		for i := range target.Groups {
			target.Groups[i].Addresses = []string{target.Address}
		}
	}
	if err != nil {
		return nil, err
	}
	server, err := d.launch(ctx, service)
	if err == nil && target.Program != nil {
		server.process.RaiseFileLimit() // Envoy has no setting for it
	}
	return server, err
}

func (d *Deployment) configureProxy(ctx context.Context, p *scenario.Process) error {
	routes, err := d.routes(ctx)
	if err != nil {
		return err
	}
	config := proxy.Config{
		Balance:  d.Target.Balance,
		Cores:    cmp.Or(len(d.options.Cores.Server), d.options.Cores.Workers, 1),
		MaxFiles: host.MaxFiles(),
	}
	if d.Target.Replicas != nil {
		config.Tag = d.options.ReplicaTag
	}
	if d.Target.Envoy != nil {
		config.Envoy = d.Target.Envoy.EnvoyOptions
	}
	for i, route := range routes {
		g := &d.Target.Groups[i]
		inFlight := int(g.Shape.Peak())
		if g.Open || d.options.AnyLoad {
			inFlight = g.MaxInFlight
		}
		config.InFlight += max(inFlight, g.Connections)
		// Groups that reach their servers alike share a route, and so a balance.
		if first := slices.IndexFunc(routes, func(r proxy.Route) bool { return reflect.DeepEqual(r, route) }); first < i {
			g.Addresses = d.Target.Groups[first].Addresses
			continue
		}
		route.Port, err = process.FreePort()
		if err != nil {
			return err
		}
		config.Routes = append(config.Routes, route)
		g.Addresses = []string{loopback(route.Port)}
	}
	config.ReadyPort, err = process.FreePort()
	if err != nil {
		return err
	}
	return d.writeProxy(config, p)
}

// writeProxy writes the proxy's files, and has the groups trust its certificate.
func (d *Deployment) writeProxy(config proxy.Config, p *scenario.Process) (err error) {
	p.Start.Dir, err = d.newFolder()
	if err != nil {
		return err
	}
	written, err := d.Target.Program.Write(p.Start.Dir, config)
	if errors.As(err, new(*fs.PathError)) { // the machine's fault, such as a full disk
		return err
	}
	if err != nil {
		return &spec.Error{Err: err}
	}
	for i := range d.Target.Groups {
		if g := &d.Target.Groups[i]; g.Secure() {
			g.CACert = written.Certificate
			g.ServerName = proxy.FrontName
			g.Cert, g.Key = "", ""
		}
	}
	p.Start.Args = slices.Concat(p.Start.Args, written.Args)
	p.Env = written.Env
	p.Ready.URL = written.ReadyURL
	return nil
}

// configureRelay gives each address of the target a port of the relay's, so that the load is spread over them as without it.
func (d *Deployment) configureRelay(ctx context.Context, p *scenario.Process) error {
	routes, err := d.routes(ctx)
	if err != nil {
		return err
	}
	fronts := map[string]string{} // by the server's address
	for i, route := range routes {
		g := &d.Target.Groups[i]
		g.Addresses = nil
		for _, server := range route.Servers {
			if fronts[server.Address] == "" {
				front, err := freeAddress()
				if err != nil {
					return err
				}
				fronts[server.Address] = front
				p.Start.Args = append(slices.Clip(p.Start.Args), front+"="+server.Address)
			}
			g.Addresses = append(g.Addresses, fronts[server.Address])
		}
	}
	return nil
}

// routes connects to each group's servers as the load would without a proxy. So a server that is down or
// not trusted gets the usual error, and the proxy gets addresses and a root that are known to work.
func (d *Deployment) routes(ctx context.Context) (routes []proxy.Route, _ error) {
	for n, g := range d.Target.Groups {
		route := proxy.Route{HTTP2: g.OverHTTP2(), WebSocket: g.Transport() == spec.HTTPUpgrade}
		if g.Secure() {
			route.TLS = &proxy.TLS{}
		}
		backends := d.backends(&g)
		bypass := g.Connection
		bypass.Addresses = backends[0].addresses
		d.Direct[n] = &bypass
		for i, backend := range backends {
			direct := g
			direct.Addresses = backend.addresses
			if envoy := d.Target.Envoy; envoy != nil && envoy.GRPCWeb {
				direct.HTTP = "2" // a gRPC server refuses a TLS handshake that offers only HTTP/1.1
			}
			endpoint, err := d.options.Resolve(ctx, &direct)
			if err != nil {
				return nil, err
			}
			found, err := reachable(ctx, endpoint, route.TLS)
			if err != nil {
				return nil, err
			}
			for _, address := range found {
				route.Servers = append(route.Servers, proxy.Server{Address: address, Weight: backend.weight, Backup: backend.backup})
			}
			if backend.isReplica {
				at, _ := netip.ParseAddrPort(found[0])
				d.ReplicaAt[strconv.Itoa(int(at.Port()))] = i
			}
		}
		routes = append(routes, route)
	}
	return routes, nil
}

// backend is a server behind the proxy, which may have several addresses.
type backend struct {
	addresses         []string
	weight            int
	backup, isReplica bool
}

// backends returns the replicas, or what the group names if it calls none of them.
func (d *Deployment) backends(g *spec.Group) (all []backend) {
	for _, replica := range d.Target.Replicas {
		if address, ok := replica.Address(g.Addresses[0]); ok {
			all = append(all, backend{addresses: []string{address}, weight: replica.Weight, backup: replica.Backup, isReplica: true})
		}
	}
	if all == nil {
		return []backend{{addresses: g.Addresses}}
	}
	return all
}

// reachable returns the endpoint's addresses that accept a connection, and fills in what its handshake shows.
func reachable(ctx context.Context, e *dial.Endpoint, secure *proxy.TLS) (addresses []string, _ error) {
	if secure != nil {
		secure.Name = e.TLS.ServerName
		if len(e.TLS.Certificates) > 0 {
			secure.Client = &e.TLS.Certificates[0]
		}
		e.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			if len(state.VerifiedChains) > 0 {
				secure.Chain = state.VerifiedChains[0]
			}
			return nil
		}
	}
	for range e.Count() {
		link, err := e.Dial(ctx)
		if err != nil {
			return nil, err
		}
		defer link.Close() // it stays open until the last, so that each goes to another address
		address := link.Address()
		if _, notIP := netip.ParseAddrPort(address); notIP != nil {
			address = "unix:" + address
		}
		addresses = append(addresses, address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}
