// Orders is a small service to try rpclab on. It keeps orders in Redis and serves them over REST
// and gRPC. Both go through one store, so a comparison of the two shows only the protocol's cost.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/reflection"
)

//go:generate buf generate

func main() {
	httpPort := flag.Int("http", 0, "serve REST on this `port`")
	grpcPort := flag.Int("grpc", 0, "serve gRPC on this `port`")
	redisPort := flag.Int("redis", 6379, "the `port` of a Redis server, whose orders 1 to 100 are overwritten")
	flag.Parse()
	if *httpPort == 0 && *grpcPort == 0 {
		log.Fatal("give --http PORT, --grpc PORT or both")
	}

	// Nothing listens before the samples are stored, so an open port means that the service is ready.
	orders := newStore(loopback(*redisPort))
	if err := orders.addSamples(context.Background()); err != nil {
		log.Fatal(err)
	}
	failed := make(chan error)
	if *httpPort != 0 {
		go func() { failed <- http.ListenAndServe(loopback(*httpPort), restHandler(orders)) }()
	}
	if *grpcPort != 0 {
		go func() { failed <- serveGRPC(loopback(*grpcPort), orders) }()
	}
	log.Fatal(<-failed)
}

func serveGRPC(address string, orders OrdersServer) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	RegisterOrdersServer(server, orders)
	reflection.Register(server)
	return server.Serve(listener)
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
