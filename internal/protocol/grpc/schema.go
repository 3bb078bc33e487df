package grpc

import (
	"cmp"
	"context"
	"encoding/base64"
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

	"rpclab/internal/payload"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/internal/wire"
)

// loadSchema returns the group's schema. Until release, it may go on asking the server.
func loadSchema(ctx context.Context, setup *driver.Setup) (schema *protoschema.Schema, release func(), err error) {
	switch {
	case setup.Proto != nil:
		schema, err = protoschema.FromSource(ctx, setup.Proto, setup.ImportPaths)
	case setup.Protoset != nil:
		schema, err = protoschema.FromProtoset(setup.Protoset)
	default:
		return reflectSchema(ctx, setup)
	}
	if err != nil {
		return nil, nil, &scenario.Error{Err: err}
	}
	return schema, func() {}, nil
}

// reflectSchema asks the server, on a connection of its own that is no part of the load.
func reflectSchema(ctx context.Context, setup *driver.Setup) (*protoschema.Schema, func(), error) {
	outgoing, authority, err := reflectionMetadata(setup)
	if err != nil {
		return nil, nil, driver.Fault(&setup.Calls[0], err)
	}
	// Dialling here, and not in grpc-go, gives the same plain errors as the load's own connections.
	link, err := setup.Endpoint.Dial(ctx)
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
	// A deadline would bound a reply's later look-ups too, and a schema of many files takes many trips.
	patience := setup.ConnectTimeout + setup.Calls[0].Timeout
	asking, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, outgoing))
	overall, first := time.AfterFunc(patience, cancel), time.AfterFunc(setup.ConnectTimeout, cancel)
	schema, err := protoschema.FromReflection(asking, conn)
	answered := first.Stop()
	release := func() {
		if overall.Stop(); schema != nil {
			schema.Close()
		}
		cancel()
		conn.Close()
		link.Conn.Close()
	}
	if err == nil {
		return schema, release, nil
	}
	release()
	switch {
	case !errors.As(err, new(*protoschema.UnreachableError)):
		return nil, nil, &scenario.Error{Err: err}
	case !answered:
		return nil, nil, fmt.Errorf("%s did not answer reflection in %v", link.Address(), setup.ConnectTimeout)
	case strings.Contains(err.Error(), "HTTP/1"): // grpc-go's text says what the bytes looked like
		err = fmt.Errorf("%s speaks HTTP/1.1, not gRPC", link.Address())
	}
	return nil, nil, cmp.Or(setup.Endpoint.SpeaksTLS(ctx), err)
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
	call.Data, call.Save, call.ExpectText, call.ExpectField = nil, nil, nil, nil
	call.Header = scenario.Overlay(call.Header, setup.ReflectHeader)
	template, err := setup.Compile(&call, driver.Shape{Path: "/", Body: payload.Binary, Value: metadataValue})
	if err != nil {
		return nil, "", err
	}
	fields, _, err := template.Preview()
	outgoing := metadata.MD{}
	for _, f := range slices.DeleteFunc(fields, func(f wire.Field) bool { return strings.HasPrefix(f.Name, "grpc-") }) {
		if strings.HasSuffix(f.Name, "-bin") { // grpc-go encodes these itself
			raw, _ := base64.RawStdEncoding.DecodeString(f.Value)
			f.Value = string(raw)
		}
		outgoing.Append(f.Name, f.Value)
	}
	return outgoing, template.Head.Authority, err
}

// describe lists a server's methods, each with a sample request, if the URL names none.
func describe(ctx context.Context, setup *driver.Setup) (string, error) {
	service := strings.Trim(setup.Calls[0].Path, "/")
	if strings.Contains(service, "/") {
		return "", nil
	}
	schema, release, err := loadSchema(ctx, setup)
	if err != nil {
		return "", err
	}
	defer release()
	methods, err := schema.Methods()
	if err != nil {
		return "", blame(&setup.Calls[0], err)
	}
	var text strings.Builder
	for _, method := range methods {
		desc := method.Desc
		if service != "" && service != string(desc.Parent().FullName()) {
			continue
		}
		stream := map[bool]string{true: "stream "}
		fmt.Fprintf(&text, "%s://%s%s\n  takes %s%s, returns %s%s\n  %s\n\n", setup.Scheme, setup.Authority, method.Path(),
			stream[desc.IsStreamingClient()], desc.Input().FullName(), stream[desc.IsStreamingServer()], desc.Output().FullName(),
			strings.ReplaceAll(strings.TrimSpace(string(method.Sample())), "\n", "\n  "))
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}
