package grpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"rpclab/internal/engine/dial"
	"rpclab/internal/payload"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// reflectBeside asks a gRPC-Web or Connect server in gRPC, over HTTP/2 whatever the load uses.
func reflectBeside(ctx context.Context, setup *driver.Setup) (*protoschema.Schema, func(), error) {
	given := setup.Endpoint
	if setup.Direct != nil && setup.HTTP != "2" {
		given = setup.Direct
	}
	config := given.Config
	config.TLS = given.TLS.Clone()
	if config.TLS != nil {
		config.TLS.NextProtos = []string{"h2"}
	}
	endpoint, err := dial.Resolve(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	schema, release, err := reflectSchema(ctx, setup, endpoint)
	// These already name their remedy, or would stop the load as well.
	undialled := errors.As(err, new(*dial.Error)) && !strings.Contains(err.Error(), "HTTP/2") && !setup.OverQUIC()
	if err == nil || errors.As(err, new(*spec.Error)) || undialled {
		return schema, release, err
	}
	return nil, nil, fmt.Errorf("%w; reflection needs gRPC over HTTP/2, so give the schema with --proto or --protoset", err)
}

// reflectSchema asks the server, on a connection of its own that is no part of the load.
func reflectSchema(ctx context.Context, setup *driver.Setup, endpoint *dial.Endpoint) (*protoschema.Schema, func(), error) {
	outgoing, authority, err := reflectionMetadata(setup)
	if err != nil {
		return nil, nil, driver.Fault(&setup.Calls[0], err)
	}
	// Dialling here, and not in grpc-go, gives the same plain errors as the load's own connections.
	link, err := endpoint.Dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	link.Release()
	var used atomic.Bool
	conn, err := grpc.NewClient("passthrough:///"+link.Address(),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("the server closed the connection")
			}
			return link.Conn, nil
		}),
		grpc.WithTransportCredentials(dialled{insecure.NewCredentials(), setup.Secure()}),
		grpc.WithAuthority(authority), grpc.WithUserAgent(driver.UserAgent))
	if err != nil {
		link.Conn.Close()
		return nil, nil, err
	}
	// A deadline would bound a response's later look-ups too, and a schema of many files takes many trips.
	patience := setup.ConnectTimeout + setup.Calls[0].Timeout
	asking, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, outgoing))
	hangUp := func() {
		cancel()
		conn.Close()
		link.Conn.Close()
	}
	overall := time.AfterFunc(patience, hangUp)
	first := time.AfterFunc(setup.ConnectTimeout, cancel)
	schema, err := protoschema.FromReflection(asking, conn)
	answered := first.Stop()
	release := func() {
		overall.Stop()
		if schema != nil {
			schema.Close()
		}
		hangUp()
	}
	if err == nil {
		return schema, release, nil
	}
	release()
	switch {
	case !errors.As(err, new(*protoschema.UnreachableError)):
		return nil, nil, &spec.Error{Err: err}
	case !answered:
		return nil, nil, fmt.Errorf("%s did not answer reflection in %v", link.Address(), setup.ConnectTimeout)
	case strings.Contains(err.Error(), "HTTP/1"): // grpc-go's text says what the bytes looked like
		err = fmt.Errorf("%s speaks HTTP/1.1, not gRPC", link.Address())
	}
	return nil, nil, cmp.Or(endpoint.SpeaksTLS(ctx), err)
}

// dialled is the credentials of a connection that is already as secure as it will be.
type dialled struct {
	credentials.TransportCredentials
	secure bool
}

// Info decides the :scheme that grpc-go sends.
func (d dialled) Info() credentials.ProtocolInfo {
	info := d.TransportCredentials.Info()
	if d.secure {
		info.SecurityProtocol = "tls"
	}
	return info
}

// reflectionMetadata returns the headers of the group's first call, with those for reflection laid over them.
func reflectionMetadata(setup *driver.Setup) (_ metadata.MD, authority string, _ error) {
	call := setup.Calls[0]
	call.Data = nil
	call.Save = nil
	call.ExpectText = nil
	call.ExpectField = nil
	call.Header = spec.Overlay(call.Header, ReflectHeader.In(setup.Keys))
	template, err := setup.Compile(&call, driver.Shape{Path: "/", Body: payload.Binary, Value: metadataValue})
	if err != nil {
		return nil, "", err
	}
	fields, _, err := template.Preview()
	outgoing := metadata.MD{}
	for _, f := range slices.DeleteFunc(fields, func(f wire.Field) bool { return strings.HasPrefix(f.Name, "grpc-") }) {
		if strings.HasSuffix(f.Name, "-bin") { // grpc-go encodes these itself
			raw, _ := decodeBinary(f.Value)
			f.Value = string(raw)
		}
		outgoing.Append(f.Name, f.Value)
	}
	return outgoing, template.Head.Authority, err
}
