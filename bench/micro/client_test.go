package micro

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"rpclab/internal/servers/pb"
)

// echoServer is grpc-go's server on loopback. It runs in this process, so its time and allocations count too.
type echoServer struct {
	pb.UnimplementedStackServer
	net.Listener
	accepted atomic.Int64
}

func (*echoServer) Echo(_ context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	return request, nil
}

func (s *echoServer) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s.accepted.Add(1)
	return conn, nil
}

func startEcho(tb testing.TB) *echoServer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	echo := &echoServer{Listener: listener}
	server := grpc.NewServer()
	pb.RegisterStackServer(server, echo)
	go server.Serve(echo) //nolint:errcheck // a call would fail
	tb.Cleanup(server.Stop)
	return echo
}

// newClient does not connect: the first call does.
func (s *echoServer) newClient(tb testing.TB) *grpc.ClientConn {
	conn, err := grpc.NewClient(s.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		tb.Fatal(err)
	}
	return conn
}

func callEcho(tb testing.TB, conn *grpc.ClientConn) {
	response, err := pb.NewStackClient(conn).Echo(context.Background(), &pb.EchoMessage{Message: "hello"})
	if response.GetMessage() != "hello" {
		tb.Fatalf("got %v and %v", response, err)
	}
}

func (s *echoServer) callOnNewClient(tb testing.TB) {
	conn := s.newClient(tb)
	defer conn.Close()
	callEcho(tb, conn)
}

// BenchmarkGRPCClient makes one call at a time, in clear text.
func BenchmarkGRPCClient(b *testing.B) {
	server := startEcho(b)
	b.Run("conn=kept", func(b *testing.B) {
		conn := server.newClient(b)
		defer conn.Close()
		callEcho(b, conn)
		b.ReportAllocs()
		for b.Loop() {
			callEcho(b, conn)
		}
	})
	b.Run("conn=new", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			server.callOnNewClient(b)
		}
	})
	// As conn=new, but without the making and closing of the ClientConn.
	b.Run("conn=first-call", func(b *testing.B) {
		// Stopping the timer stops the world and empties the allocator's caches, which slows the next call. So it is done seldom.
		const batch = 32
		var conns []*grpc.ClientConn
		closeAll := func() {
			for _, conn := range conns {
				conn.Close()
			}
			conns = nil
		}
		defer closeAll()
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			if i%batch == 0 {
				b.StopTimer()
				closeAll()
				for range batch {
					conns = append(conns, server.newClient(b))
				}
				b.StartTimer()
			}
			callEcho(b, conns[i%batch])
		}
	})
}

func TestOnlyAClientsFirstCallConnects(t *testing.T) {
	server := startEcho(t)
	expect := func(want int64, when string) {
		if got := server.accepted.Load(); got != want {
			t.Errorf("%d connections %s, want %d", got, when, want)
		}
	}
	kept := server.newClient(t)
	defer kept.Close()
	expect(0, "before a call")
	for range 3 {
		callEcho(t, kept)
	}
	expect(1, "after three calls of one client")
	for range 3 {
		server.callOnNewClient(t)
	}
	expect(4, "after three more clients")
}
