package grpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/base/remedy"
	"rpclab/internal/engine/dial"
	"rpclab/internal/payload"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

func hasFiles(setup *driver.Setup) bool {
	return !namesNoFile(spec.Site{Group: setup.Group}) || setup.Bundled.Proto != nil
}

// reflects reports whether the group's schema has to come from its server.
func (d *dialect) reflects(setup *driver.Setup) bool {
	return setup.Log == nil && !hasFiles(setup) && slices.ContainsFunc(setup.Calls, d.needsSchema)
}

// loadSchema returns the group's schema, which is empty if it needs none. Until release, it may go on asking the server.
func (d *dialect) loadSchema(ctx context.Context, setup *driver.Setup) (schema *protoschema.Schema, release func(), err error) {
	switch {
	case Proto.Given(setup.Keys), Protoset.Given(setup.Keys):
		schema, err = readSchema(ctx, setup)
	case setup.Bundled.Proto != nil:
		schema = protoschema.FromDescriptor(setup.Bundled.Proto)
	case d != native:
		return reflectBeside(ctx, setup)
	case d.reflects(setup):
		return reflectSchema(ctx, setup, setup.Endpoint)
	default:
		schema = protoschema.Empty()
	}
	if err != nil {
		return nil, nil, &spec.Error{Err: err}
	}
	return schema, func() {}, nil
}

func readSchema(ctx context.Context, setup *driver.Setup) (schema *protoschema.Schema, err error) {
	sources, importPaths, sets := Proto.In(setup.Keys), spec.ImportPaths.In(setup.Keys), Protoset.In(setup.Keys)
	key := fmt.Sprintf("protobuf %q %q %q", sources, importPaths, sets)
	if known, ok := setup.Schemas.FromFiles.Get(key).(*protoschema.Schema); ok {
		return known, nil
	}
	if Proto.Given(setup.Keys) {
		schema, err = protoschema.FromSource(ctx, sources, importPaths, setup.Wording)
	} else {
		schema, err = protoschema.FromProtoset(sets)
	}
	if err == nil {
		setup.Schemas.FromFiles.Put(key, schema)
	}
	return schema, err
}

// reflectionKey is the same for groups that would ask one server about one service, with the same headers.
func (d *dialect) reflectionKey(setup *driver.Setup) string {
	call := &setup.Calls[0]
	_, method, _ := d.route(call.Path)
	headers := spec.Overlay(call.Header, ReflectHeader.In(setup.Keys))
	return fmt.Sprintf("protobuf %q %q %q %q %v", setup.Scheme, setup.Addresses, setup.Authority, path.Dir(method), headers)
}

// describe lists a server's methods, each with a sample request, if the URL names none.
func (d *dialect) describe(ctx context.Context, setup *driver.Setup) (string, error) {
	prefix, name, _ := d.route(setup.Calls[0].Path)
	service := strings.Trim(name, "/")
	if strings.Contains(service, "/") || !hasFiles(setup) && !d.reflects(setup) {
		return "", nil
	}
	schema, release, err := d.loadSchema(ctx, setup)
	if err != nil {
		return "", err
	}
	defer release()
	methods, unusable, err := schema.Methods()
	if err != nil {
		return "", blame(&setup.Calls[0], err)
	}
	var text strings.Builder
	for _, method := range methods {
		desc := method.Desc
		if service != "" && service != string(desc.Parent().FullName()) {
			continue
		}
		fmt.Fprintf(&text, "%s://%s%s\n  takes %s, returns %s\n  %s\n\n", setup.Scheme, setup.Authority, prefix+method.Path(),
			typeOf(desc.Input(), desc.IsStreamingClient()), typeOf(desc.Output(), desc.IsStreamingServer()),
			strings.ReplaceAll(strings.TrimSpace(string(method.Sample())), "\n", "\n  "))
	}
	if service == "" {
		for _, reason := range unusable {
			fmt.Fprintf(&text, "%v\n\n", reason)
		}
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

func typeOf(message protoreflect.MessageDescriptor, streams bool) string {
	if streams {
		return "stream " + string(message.FullName())
	}
	return string(message.FullName())
}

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
	case errors.Is(err, protoschema.ErrRefused):
		return nil, nil, spec.Errorf("%w (headers given with %s reach reflection too)", err, setup.Wording.Of(remedy.ReflectHeader))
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

var fromResponse = regexp.MustCompile(`\{\{.*(\.saved\b|\bcookie\s)`)

// reflectionMetadata returns the headers of the group's first call, with those for reflection laid over them.
func reflectionMetadata(setup *driver.Setup) (_ metadata.MD, authority string, _ error) {
	call := setup.Calls[0]
	call.Data = nil
	call.Save = nil
	call.ExpectText = nil
	call.ExpectField = nil
	call.Header = spec.Overlay(call.Header, ReflectHeader.In(setup.Keys))
	// No user has logged in yet, and a server may refuse a stand-in for its token where it needs none.
	if call.Templates != "off" {
		call.Header = slices.DeleteFunc(call.Header, func(h spec.Header) bool { return fromResponse.MatchString(h.Value) })
	}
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
