package dial

import (
	"context"
	"crypto/tls"
	"net"
	"sync"

	"rpclab/result"
)

// Origin is a server to which a target redirects. It is safe for concurrent use.
type Origin struct {
	config Config

	mu       sync.Mutex
	endpoint *Endpoint // nil until the name has been resolved
}

// Origin returns another server, to be reached as this one is. config is nil for clear text.
func (e *Endpoint) Origin(host, port string, config *tls.Config) *Origin {
	return &Origin{config: e.leadingTo([]string{net.JoinHostPort(host, port)}, config)}
}

// OtherPort returns the server on another port of this one's hosts. Their name is not looked up
// anew, or a load that the user sent to chosen addresses would go elsewhere. It returns nil if
// the hosts are all Unix sockets.
func (e *Endpoint) OtherPort(port string, config *tls.Config) *Origin {
	var hosts []string
	for _, hostPort := range e.Hosts {
		if host, _, err := net.SplitHostPort(hostPort); err == nil && host != "unix" {
			hosts = append(hosts, net.JoinHostPort(host, port))
		}
	}
	if hosts == nil {
		return nil
	}
	return &Origin{config: e.leadingTo(hosts, config)}
}

func (e *Endpoint) leadingTo(hosts []string, config *tls.Config) Config {
	other := e.Config
	other.Hosts = hosts
	other.Scheme = "http"
	other.TLS = config
	return other
}

// Dial connects as Endpoint.Dial does. The first to succeed in looking the name up does so for all.
func (o *Origin) Dial(ctx context.Context) (*Link, error) {
	endpoint, err := o.resolve(ctx)
	if err != nil {
		return nil, newError(result.StatusConnect, "%v", err)
	}
	return endpoint.Dial(ctx)
}

func (o *Origin) resolve(ctx context.Context) (*Endpoint, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.endpoint == nil {
		endpoint, err := Resolve(ctx, o.config)
		if err != nil {
			return nil, err
		}
		o.endpoint = endpoint
	}
	return o.endpoint, nil
}
