package proxy

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

//go:embed templates
var templates embed.FS

// Config is what a proxy is to do.
type Config struct {
	Routes  []Route
	Balance string
	Cores   int
	// InFlight bounds the calls, and the connections, that the generator has at once.
	InFlight int
	// MaxFiles is how far the proxy may raise its limit on open files, or 0 if that is not known.
	MaxFiles int
	// Tag, if set, is a constant that goes before the port of the server that a call went to, in
	// a Server-Timing field of its response.
	Tag string
	// ReadyPort is where it tells that it is ready. A route's port accepts before nginx has
	// workers, or Traefik its routes, and a request to it would reach the server.
	ReadyPort int
	Envoy     EnvoyOptions
}

// Route is a port on loopback, and the servers behind it.
type Route struct {
	Port int
	// HTTP2 and TLS hold on both sides of the proxy.
	HTTP2     bool
	TLS       *TLS
	WebSocket bool
	Servers   []Server
}

// Server is one of a route's.
type Server struct {
	// Address is "IP:PORT" or "unix:PATH".
	Address string
	Weight  int
	Backup  bool
}

// Written says how to start and await a proxy whose folder is filled.
type Written struct {
	// Args follow the program's Command.
	Args     []string
	Env      []string
	ReadyURL string
	// Certificate is the path of the one that it shows for FrontName, if a route has TLS.
	Certificate string
}

// view is what the templates see.
type view struct {
	Config
	Routes []routeView
	// Files is how many may be open, and Connections how many clients that leaves room for.
	Files, Connections int
	RootGroup          string // empty unless the user is root
}

type routeView struct {
	Route
	Name    string
	TLS     *tlsView
	Servers []serverView
}

// Regulars returns the servers that are no backups.
func (r routeView) Regulars() []serverView {
	return slices.DeleteFunc(slices.Clone(r.Servers), func(s serverView) bool { return s.Backup })
}

// Backups returns the servers that get calls only when all the others are down.
func (r routeView) Backups() []serverView {
	return slices.DeleteFunc(slices.Clone(r.Servers), func(s serverView) bool { return !s.Backup })
}

type serverView struct {
	Weight       int
	Backup       bool
	Name, Socket string
	Address      netip.AddrPort
}

const (
	maxFiles   = 1 << 20
	spareFiles = 1024
)

// Write fills dir with all that the proxy needs.
func (p *Program) Write(dir string, c Config) (w Written, err error) {
	// nginx and HAProxy size their tables at the start, so more room than the load needs would count as their memory.
	sides := 2
	for _, route := range c.Routes {
		sides = max(sides, 1+len(route.Servers))
	}
	files := min(cmp.Or(c.MaxFiles, spareFiles), maxFiles, sides*c.InFlight+spareFiles)
	v := view{Config: c, Files: files, Connections: max(files-256, 64) / 2}
	switch {
	case os.Geteuid() != 0:
	case runtime.GOOS == "linux":
		v.RootGroup = "root"
	default:
		v.RootGroup = "wheel"
	}
	for i, route := range c.Routes {
		r, err := p.viewOf(dir, "route"+strconv.Itoa(i+1), route)
		v.Routes = append(v.Routes, r)
		if err != nil {
			return w, err
		}
	}
	if slices.ContainsFunc(c.Routes, func(r Route) bool { return r.TLS != nil }) {
		w.Certificate, err = writeFrontCertificate(dir)
		if err != nil {
			return w, err
		}
	}
	w.Env = []string{"GOMAXPROCS=" + strconv.Itoa(c.Cores)} // for Traefik, which has no setting
	if p.workersFlag != "" {
		w.Args = []string{p.workersFlag, strconv.Itoa(c.Cores)}
	}
	w.ReadyURL = fmt.Sprintf("http://127.0.0.1:%d/ping", c.ReadyPort)
	for _, name := range p.files {
		if err := writeFile(dir, name, v); err != nil {
			return w, err
		}
	}
	return w, nil
}

func writeFile(dir, name string, v view) error {
	parsed, err := template.ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, v); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o600)
}

func (p *Program) viewOf(dir, name string, route Route) (r routeView, err error) {
	r = routeView{Route: route, Name: name}
	for i, server := range route.Servers {
		s := serverView{Name: fmt.Sprintf("%s-%d", name, i+1), Weight: max(server.Weight, 1), Backup: server.Backup}
		if err := p.locate(&s, dir, server.Address); err != nil {
			return r, err
		}
		r.Servers = append(r.Servers, s)
	}
	if route.TLS != nil {
		r.TLS, err = p.writeTLS(dir, name, route.TLS)
	}
	return r, err
}

// locate gives a server its parsed address, or a link to its socket.
func (p *Program) locate(s *serverView, dir, address string) (err error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		s.Socket = s.Name + ".sock"
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		return os.Symlink(absolute, filepath.Join(dir, s.Socket))
	}
	s.Address, err = netip.ParseAddrPort(address)
	if s.Address.Addr().Zone() != "" { // which may be any text
		return fmt.Errorf("%s cannot reach an IPv6 address that has a zone", p.Name)
	}
	return err
}
