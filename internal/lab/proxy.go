package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/engine"
	"rpclab/internal/engine/dial"
	"rpclab/internal/observe/host"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// front is what a trial keeps of its proxy and its services' configurations.
type front struct {
	folders []string // temporary
	// direct has, for each group, the way to its server that passes the proxy by.
	direct map[*spec.Group]*dial.Endpoint
	// replicaAt gives a copy's place by its port.
	replicaAt map[string]int
}

func (f *front) newFolder() (string, error) {
	dir, err := os.MkdirTemp("", "rpclab-")
	if err != nil {
		return "", fmt.Errorf("cannot make a folder for a configuration: %w", err)
	}
	f.folders = append(f.folders, dir)
	return filepath.Abs(dir)
}

func (f *front) removeFolders() {
	for _, dir := range f.folders {
		_ = os.RemoveAll(dir) // at worst it stays among the temporary files
	}
}

// writeConfigs gives each service that has a configuration its file.
func (t *trial) writeConfigs() error {
	for i := range t.target.Services {
		s := &t.target.Services[i]
		if s.Config.Name == "" {
			continue
		}
		dir, err := t.newFolder()
		if err != nil {
			return err
		}
		file := filepath.Join(dir, s.Config.Name)
		fill := strings.NewReplacer(scenario.ConfigFile, file, scenario.ConfigDir, dir)
		for _, texts := range [][]string{s.Start.Args, s.Env, s.Ready.Command.Args} {
			for j := range texts {
				texts[j] = fill.Replace(texts[j])
			}
		}
		if err := os.WriteFile(file, []byte(fill.Replace(s.Config.Text)), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// startProxy follows the other servers. It starts the target's proxy, if it has one, and turns the load to it.
func (t *trial) startProxy(ctx context.Context) (err error) {
	if t.target.Via == "" {
		return nil
	}
	t.direct = map[*spec.Group]*dial.Endpoint{}
	all := processes(t.target)
	service := all[slices.IndexFunc(all, func(s scenario.Service) bool { return s.Name == t.target.Via })]
	if t.target.Program != nil {
		err = t.configureProxy(ctx, &service.Process)
	} else if t.target.Relay != nil {
		err = t.configureRelay(ctx, &service.Process)
	}
	if err != nil {
		return err
	}
	if err := t.servers.launch(ctx, service, t.cores.server, t.probes); err != nil {
		return err
	}
	t.servers[len(t.servers)-1].attach(t.probes, t.target)
	for i := 0; t.target.Address != "" && i < len(t.target.Groups); i++ {
		t.target.Groups[i].Addresses = []string{t.target.Address}
	}
	return nil
}

func (t *trial) configureProxy(ctx context.Context, p *scenario.Process) (err error) {
	config := proxy.Config{Balance: t.target.Balance, Cores: cmp.Or(len(t.cores.server), runtime.GOMAXPROCS(0)), MaxFiles: host.MaxFiles()}
	if t.target.Replicas != nil {
		config.Tag, t.replicaAt = engine.ReplicaTag, map[string]int{}
	}
	var ports []int // by group
	for i := range t.target.Groups {
		g := &t.target.Groups[i]
		route, err := t.route(ctx, g)
		if err != nil {
			return err
		}
		// Groups that reach their servers alike share a route, and so a balance.
		if n := slices.IndexFunc(config.Routes, func(r proxy.Route) bool { r.Port = 0; return reflect.DeepEqual(r, route) }); n >= 0 {
			route = config.Routes[n]
		} else if route.Port, err = process.FreePort(); err != nil {
			return err
		} else {
			config.Routes = append(config.Routes, route)
		}
		ports = append(ports, route.Port)
		config.InFlight = config.InFlight + t.maxInFlight(g)
	}
	if config.ReadyPort, err = process.FreePort(); err != nil {
		return err
	}
	if p.Start.Dir, err = t.newFolder(); err != nil {
		return err
	}
	written, err := t.target.Program.Write(p.Start.Dir, config)
	if errors.As(err, new(*fs.PathError)) { // the machine's fault, such as a full disk
		return err
	}
	if err != nil {
		return &spec.Error{Err: err}
	}
	for i, port := range ports {
		g := &t.target.Groups[i]
		g.Addresses = []string{"127.0.0.1:" + strconv.Itoa(port)}
		if g.Secure() {
			g.CACert = written.Certificate
			g.ServerName = proxy.FrontName
			g.Cert = ""
			g.Key = ""
		}
	}
	p.Env, p.Ready.URL = written.Env, written.ReadyURL
	return nil
}

// maxInFlight bounds a group's calls and connections. A search changes its load as it goes.
func (t *trial) maxInFlight(g *spec.Group) int {
	if g.Open || t.role == result.RoleSearch {
		return max(g.MaxInFlight, g.Connections)
	}
	return max(int(g.Shape.Peak()), g.Connections)
}

// route connects to a group's servers as the load would without a proxy. So a server that is down or
// not trusted gets the usual error, and the proxy gets addresses and a root that are known to work.
func (t *trial) route(ctx context.Context, given *spec.Group) (route proxy.Route, _ error) {
	route = proxy.Route{HTTP2: given.OverHTTP2(), WebSocket: given.WebSocket()}
	if given.Secure() {
		route.TLS = &proxy.TLS{}
	}
	reach := func(addresses []string, server proxy.Server) (found []string, _ error) {
		direct := *given
		direct.Addresses = addresses
		g, err := t.newGroup(ctx, t.target, &direct, t.source)
		if err == nil {
			found, err = reachable(ctx, g.Endpoint, route.TLS)
			t.direct[given] = cmp.Or(t.direct[given], g.Endpoint)
		}
		for _, server.Address = range found {
			route.Servers = append(route.Servers, server)
		}
		return found, err
	}
	for i, c := range t.target.Replicas {
		address, ok := c.Address(given.Addresses[0])
		if !ok { // the group calls a service
			break
		}
		found, err := reach([]string{address}, proxy.Server{Weight: c.Weight, Backup: c.Backup})
		if err != nil {
			return route, err
		}
		at, _ := netip.ParseAddrPort(found[0])
		t.replicaAt[strconv.Itoa(int(at.Port()))] = i
	}
	var err error
	if route.Servers == nil {
		_, err = reach(given.Addresses, proxy.Server{})
	}
	return route, err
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
	var links []*dial.Link // held, so that each goes to another address
	defer func() {
		for _, link := range links {
			link.Close()
		}
	}()
	for range e.Count() {
		link, err := e.Dial(ctx)
		if err != nil {
			return nil, err
		}
		address := link.Address()
		if _, notIP := netip.ParseAddrPort(address); notIP != nil {
			address = "unix:" + address
		}
		links, addresses = append(links, link), append(addresses, address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}
