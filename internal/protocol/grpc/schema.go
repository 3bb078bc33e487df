package grpc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

func hasFiles(setup *driver.Setup) bool {
	return !namesNoFile(spec.Site{Group: setup.Group}) || setup.Bundled.Proto != nil
}

// reflects reports whether the group's schema has to come from its server.
func (d *dialect) reflects(setup *driver.Setup) bool {
	return !hasFiles(setup) && slices.ContainsFunc(setup.Calls, d.needsSchema)
}

// loadSchema returns the group's schema, which is empty if it needs none. Until release, it may go on asking the server.
func (d *dialect) loadSchema(ctx context.Context, setup *driver.Setup) (schema *protoschema.Schema, release func(), err error) {
	switch {
	case Proto.Given(setup.Keys):
		schema, err = protoschema.FromSource(ctx, Proto.In(setup.Keys), spec.ImportPaths.In(setup.Keys))
	case Protoset.Given(setup.Keys):
		schema, err = protoschema.FromProtoset(Protoset.In(setup.Keys))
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
