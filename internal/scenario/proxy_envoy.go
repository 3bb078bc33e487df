package scenario

import (
	"strings"

	"rpclab/internal/deploy/proxy"
)

// Envoy holds the settings that Envoy was given.
type Envoy struct {
	proxy.EnvoyOptions
	Given map[string]string
}

// finishEnvoy reads its settings, if it has any.
func (t *Target) finishEnvoy(o *options) error {
	given := o.settingsOf(proxy.Envoy)
	if len(given) == 0 {
		return nil
	}
	t.Envoy = &Envoy{Given: given}
	for name, value := range given {
		if err := t.Envoy.Set(name, value); err != nil {
			return o.given["set"].Fault(err)
		}
	}
	for _, g := range t.Groups {
		if t.Envoy.GRPCWeb && !strings.HasPrefix(g.Scheme, "grpc-web+") {
			return o.given["set"].Faultf("%s needs a gRPC stack, or a gRPC server's address as grpc-web+http:// or grpc-web+https://; "+
				"%s calls %s://", proxy.GRPCWebSetting, t.Name, g.Scheme)
		}
	}
	return nil
}

// frontURL returns a stack's URL as the load is to call it: in gRPC-Web, if Envoy is to turn that into gRPC.
func (o *options) frontURL(url string) string {
	if o.settingsOf(o.target.Via)[proxy.GRPCWebSetting] != "true" {
		return url
	}
	return strings.NewReplacer("grpc://", "grpc-web+http://", "grpcs://", "grpc-web+https://").Replace(url)
}
