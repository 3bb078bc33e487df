package driver

import (
	"context"
	"slices"
	"strings"

	"rpclab/internal/spec"
)

// registered is written only while packages are initialized.
var registered []Driver

// Register makes a protocol known to a program that links it. It is for the initializer of a package's variable.
// Without a Check, the protocol is taken to need no server to prepare its calls.
func Register(d Driver) Driver {
	if d.Check == nil {
		d.Check = func(ctx context.Context, setup *Setup) error {
			_, err := d.Prepare(ctx, setup)
			return err
		}
	}
	p := d.Protocol
	if p.Abilities&spec.Codecs != 0 {
		p.Keys = slices.Insert(p.Keys, 0, &spec.Codec.Key)
	}
	if p.Abilities&(spec.ServerStreams|spec.ClientStreams) != 0 {
		p.Keys = append(p.Keys, &spec.Streams.Key)
	}
	registered = append(registered, d)
	return d
}

// Registered returns the protocols that the program links, by name.
func Registered() []Driver {
	return slices.SortedFunc(slices.Values(registered), func(a, b Driver) int { return strings.Compare(a.Protocol.Name, b.Protocol.Name) })
}

// Declarations returns what the drivers' protocols declare.
func Declarations(drivers []Driver) (protocols spec.Protocols) {
	for _, d := range drivers {
		protocols = append(protocols, d.Protocol)
	}
	return protocols
}
