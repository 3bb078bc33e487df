package stack

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
)

// serveGRPC serves one service with grpc-go, beside reflection and health.
func serveGRPC(ctx context.Context, l net.Listener, service *grpc.ServiceDesc, implementation any) error {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequestBytes))
	server.RegisterService(service, implementation)
	reflection.Register(server)

	status := health.NewServer()
	status.SetServingStatus(service.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, status)

	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	return server.Serve(l)
}
