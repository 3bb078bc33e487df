// Package proxy knows the reverse proxies that rpclab can put before a server: what each can do,
// and how to configure and start it.
//
// No text of the user's reaches a configuration. Addresses are parsed, a TLS name is checked, and
// files and sockets get fixed names in the proxy's folder, which is its working directory.
package proxy

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// The ways to balance calls over replicas.
const (
	RoundRobin       = "round-robin"
	Weighted         = "weighted"
	LeastConnections = "least-connections"
	AddressHash      = "address-hash"
)

// Balances lists them.
var Balances = []string{RoundRobin, Weighted, LeastConnections, AddressHash}

// MaxWeight is HAProxy's limit, which is the lowest.
const MaxWeight = 256

// Program is a proxy that rpclab can configure.
type Program struct {
	Name, Description string
	// Command starts it in the foreground, in the folder that Write filled.
	Command []string

	install string
	files   []string // each has a template
	cannot  func(Needs) string
	// workersFlag is for a program whose configuration cannot say how many workers it has.
	workersFlag string
}

// Needs is what a target asks of a proxy.
type Needs struct {
	Balance      string
	Backup, Unix bool
}

// Programs lists the proxies.
var Programs = []Program{
	{
		Name: "nginx", Description: "nginx, with a worker for each core",
		Command: []string{"nginx", "-p", "./", "-c", "nginx.conf", "-e", "stderr"}, files: []string{"nginx.conf"},
		install: "`apt install nginx` or `brew install nginx`",
		cannot: func(n Needs) string {
			if n.Backup && n.Balance == AddressHash {
				return "keep a backup with address-hash"
			}
			return ""
		},
	},
	{
		Name: "haproxy", Description: "HAProxy, with a thread for each core",
		Command: []string{"haproxy", "-db", "-f", "haproxy.cfg"}, files: []string{"haproxy.cfg"},
		install: "`apt install haproxy` or `brew install haproxy`",
		cannot:  func(Needs) string { return "" },
	},
	{
		Name: "traefik", Description: "Traefik, with its file provider",
		Command: []string{"traefik", "--configFile=traefik.yaml"}, files: []string{"traefik.yaml", "traefik-routes.yaml"},
		install: "`conda install -c conda-forge traefik` or `brew install traefik`",
		cannot: func(n Needs) string {
			switch {
			case n.Unix:
				return "reach a Unix socket"
			case n.Balance == LeastConnections:
				return "balance by least-connections"
			case n.Backup:
				return "keep a backup without a health check of the server's own"
			}
			return ""
		},
	},
	{
		Name: Envoy, Description: "Envoy, with a worker for each core",
		// With hot restart, a second Envoy on the machine would clash with the first one's shared memory.
		Command: []string{"envoy", "-c", "envoy.yaml", "--disable-hot-restart", "--log-level", "error"}, files: []string{"envoy.yaml"},
		install: "`brew install envoy`, or take a release from github.com/envoyproxy/envoy", workersFlag: "--concurrency",
		cannot: func(Needs) string { return "" },
	},
}

// Find returns the proxy of that name.
func Find(name string) (*Program, bool) {
	i := slices.IndexFunc(Programs, func(p Program) bool { return p.Name == name })
	if i < 0 {
		return nil, false
	}
	return &Programs[i], true
}

// Available returns nil if the program is on PATH.
func (p *Program) Available() error {
	if _, err := exec.LookPath(p.Name); err == nil {
		return nil
	}
	if _, err := exec.LookPath(filepath.Join("/usr/sbin", p.Name)); err == nil { // where Debian puts it
		return fmt.Errorf("%s is not on PATH: add /usr/sbin to it, or install it with %s", p.Name, p.install)
	}
	return fmt.Errorf("%s is not on PATH: install it with %s", p.Name, p.install)
}

// Check refuses what the program cannot do.
func (p *Program) Check(n Needs) error {
	if what := p.cannot(n); what != "" {
		return fmt.Errorf("%s cannot %s; haproxy can", p.Name, what)
	}
	return nil
}
