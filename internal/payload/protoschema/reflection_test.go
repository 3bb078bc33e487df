package protoschema

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	v1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	v1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// serve starts a server on loopback and connects to it.
func serve(t *testing.T, server *grpc.Server) *grpc.ClientConn {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(server.Stop)
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// A catalogue is what a server's reflection knows. Like Python's, it has no symbols
// for methods. It has only the files that it is given, not their imports.
type catalogue struct {
	protoregistry.Files
	services []string
	onSymbol func(protoreflect.FullName)
}

func newCatalogue(services []string, files ...*fileProto) *catalogue {
	c := &catalogue{services: services, onSymbol: func(protoreflect.FullName) {}}
	for _, file := range files {
		if err := c.RegisterFile(must(protodesc.FileOptions{AllowUnresolvable: true}.New(file, &c.Files))); err != nil {
			panic(err)
		}
	}
	return c
}

func shopCatalogue(t *testing.T) *catalogue {
	source := testdata(t)
	shop := declaring(source, "shop.Order")
	shop.Dependency = append(shop.Dependency, "validate/options.proto")
	return newCatalogue([]string{"shop.Orders"}, shop, declaring(source, "gift.Wrap"), declaring(source, "Record"))
}

func (c *catalogue) GetServiceInfo() map[string]grpc.ServiceInfo {
	info := map[string]grpc.ServiceInfo{}
	for _, name := range c.services {
		info[name] = grpc.ServiceInfo{}
	}
	return info
}

func (c *catalogue) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	c.onSymbol(name)
	desc, err := c.Files.FindDescriptorByName(name)
	if _, isMethod := desc.(protoreflect.MethodDescriptor); isMethod {
		return nil, protoregistry.NotFound
	}
	return desc, err
}

func (c *catalogue) options() reflection.ServerOptions {
	return reflection.ServerOptions{Services: c, DescriptorResolver: c}
}

func (c *catalogue) serve(t *testing.T, options ...grpc.ServerOption) *grpc.ClientConn {
	server := grpc.NewServer(options...)
	v1.RegisterServerReflectionServer(server, reflection.NewServerV1(c.options()))
	return serve(t, server)
}

func reflectOn(t *testing.T, conn *grpc.ClientConn) *Schema {
	s := must(FromReflection(t.Context(), conn))
	t.Cleanup(s.Close)
	return s
}

func wantUnreachable(t *testing.T, err error, parts ...string) {
	t.Helper()
	wantError(t, err, parts...)
	if !isUnreachable(err) {
		t.Errorf("%v is not an UnreachableError", err)
	}
}

func TestReflectionOfAStockServer(t *testing.T) {
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	reflection.Register(server)
	conn := serve(t, server)
	s := reflectOn(t, conn)
	wantMethods(t, s, "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/List", "/grpc.health.v1.Health/Watch")
	_, err := s.Method("grpc.health.v1.Helth/Check")
	wantError(t, err, `nearest is "grpc.health.v1.Health/Check"`)
	if got := must(must(s.Method("grpc.health.v1.Health.Check")).DecodeResponse([]byte{0x08, 1})); string(got) != `{"status":"SERVING"}` {
		t.Errorf("decoded as %s", got)
	}
}

func TestReflectionVersions(t *testing.T) {
	c := shopCatalogue(t)
	old := grpc.NewServer()
	v1alpha.RegisterServerReflectionServer(old, reflection.NewServer(c.options()))
	for _, conn := range []*grpc.ClientConn{c.serve(t), serve(t, old)} {
		s := reflectOn(t, conn)
		wantRoundTrip(t, s, "shop.Orders.Get", giftOrder)
		wantRoundTrip(t, s, "Legacy/Put", `{"id":1}`)
		wantMethods(t, s, "/shop.Orders/Get", "/shop.Orders/Greet") // Legacy is not listed
	}
}

func TestReflectionEditions(t *testing.T) {
	for _, edition := range []descriptorpb.Edition{descriptorpb.Edition_EDITION_2023, descriptorpb.Edition_EDITION_2024} {
		wantEditionPresence(t, reflectOn(t, newCatalogue([]string{"Shop"}, inEdition(t, edition)).serve(t)))
	}
}

func TestReflectionResponseOverFourMiB(t *testing.T) {
	file := declaring(testdata(t), "Record")
	file.Options = &descriptorpb.FileOptions{GoPackage: new(strings.Repeat("x", 5<<20))}
	wantMethods(t, reflectOn(t, newCatalogue([]string{"Legacy"}, file).serve(t)), "/Legacy/Put")
}

func TestBrokenServiceHidesNoOther(t *testing.T) {
	source := testdata(t)
	shop := declaring(source, "shop.Order")
	shop.Dependency[slices.Index(shop.Dependency, "google/type/money.proto")] = "lost/money.proto"
	shop.MessageType[1].Field[2].TypeName = new(".lost.Money")
	c := newCatalogue([]string{"shop.Orders", "Legacy", "a.Ghost", "\x1b[2J"}, shop, declaring(source, "Record"))
	s := reflectOn(t, c.serve(t))
	wantMethods(t, s, "/Legacy/Put", "/shop.Orders/Greet")
	_, err := s.Method(getOrder)
	wantError(t, err, "shop.Orders", "lost/money.proto", "--proto")
	_, err = s.Method("a.Ghost/Get")
	wantError(t, err, "a.Ghost", "--proto")

	_, _, err = reflectOn(t, newCatalogue([]string{"a.Ghost"}).serve(t)).Methods()
	wantError(t, err, "a.Ghost", "--proto")
}

func TestReflectionAsksOnceAndNeverAfterClose(t *testing.T) {
	c := shopCatalogue(t)
	var questions atomic.Int32
	c.onSymbol = func(protoreflect.FullName) { questions.Add(1) }
	s := reflectOn(t, c.serve(t))
	encodeAny := func(name string) error {
		_, err := must(s.Method(getOrder)).Encode([]byte(`{"extra": {"@type": "x/` + name + `"}}`))
		return err
	}
	for range 3 {
		wantRoundTrip(t, s, getOrder, giftOrder)
		wantError(t, encodeAny("no.Such"), "not in the schema")
	}
	s.Close()
	wantRoundTrip(t, s, getOrder, giftOrder)
	wantMethods(t, s, "/shop.Orders/Get", "/shop.Orders/Greet")
	wantError(t, encodeAny("Link"), "not in the schema")
	if got := questions.Load(); got != 3 {
		t.Errorf("%d symbols were asked for, want the service and two types", got)
	}
}

func TestReflectionTurnedOff(t *testing.T) {
	_, err := FromReflection(t.Context(), serve(t, grpc.NewServer()))
	wantError(t, err, "--proto or --protoset")
	if !errors.Is(err, ErrNoReflection) || isUnreachable(err) {
		t.Errorf("%v is not ErrNoReflection alone", err)
	}
}

func TestReflectionCarriesHeaders(t *testing.T) {
	conn := shopCatalogue(t).serve(t, grpc.StreamInterceptor(
		func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			switch token := metadata.ValueFromIncomingContext(stream.Context(), "token"); {
			case token == nil:
				return status.Error(codes.Unauthenticated, "no token")
			case token[0] != "good":
				return status.Error(codes.PermissionDenied, "bad token "+token[0])
			}
			return handler(server, stream)
		}))
	withToken := func(token string) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "token", token)
	}
	for code, ctx := range map[string]context.Context{"UNAUTHENTICATED": t.Context(), "PERMISSION_DENIED": withToken(secret)} {
		_, err := FromReflection(ctx, conn)
		wantError(t, err, code)
		if !errors.Is(err, ErrRefused) {
			t.Errorf("%v is not ErrRefused", err)
		}
		if isUnreachable(err) {
			t.Errorf("%v is an UnreachableError", err)
		}
	}
	wantRoundTrip(t, must(FromReflection(withToken("good"), conn)), getOrder, giftOrder)
}

func TestReflectionOfAStoppedServer(t *testing.T) {
	server := grpc.NewServer()
	v1.RegisterServerReflectionServer(server, reflection.NewServerV1(shopCatalogue(t).options()))
	conn := serve(t, server)
	s := reflectOn(t, conn)
	server.Stop()
	_, _, err := s.Methods()
	wantUnreachable(t, err, "reflection failed")
	_, err = FromReflection(t.Context(), conn)
	wantUnreachable(t, err, "reflection failed")
}

func TestReflectionOfASilentServer(t *testing.T) {
	conn := serve(t, grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		<-t.Context().Done()
		return nil
	})))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := FromReflection(ctx, conn)
	wantUnreachable(t, err, "in time")
}

func TestLateFetchFromAServerThatHangs(t *testing.T) {
	for _, byClosing := range []bool{false, true} {
		c := shopCatalogue(t)
		hung := make(chan struct{})
		c.onSymbol = func(name protoreflect.FullName) {
			if name == "gift.Wrap" {
				close(hung)
				<-t.Context().Done()
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := must(FromReflection(ctx, c.serve(t)))
		go func() {
			<-hung
			if byClosing {
				s.Close()
			} else {
				cancel()
			}
		}()
		_, err := must(s.Method(getOrder)).Encode([]byte(giftOrder))
		wantUnreachable(t, err)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%v does not wrap the context's error", err)
		}
	}
}
