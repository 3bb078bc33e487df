package load_test

import (
	"context"
	"fmt"
	"net"
	nethttp "net/http"
	"net/http/httptest"
	"time"

	grpcgo "google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"rpclab/load"
	"rpclab/load/grpc"
	"rpclab/load/http"
)

// A closed loop keeps a number of calls in flight. Here the server lacks one of the items.
func ExampleRun() {
	server := httptest.NewServer(nethttp.HandlerFunc(func(w nethttp.ResponseWriter, r *nethttp.Request) {
		if r.URL.Path == "/items/13" {
			w.WriteHeader(nethttp.StatusNotFound)
		}
	}))
	defer server.Close()

	trial, err := load.Run(context.Background(), load.Config{
		Client:      http.New(http.Options{URL: server.URL + "/items/{{counter}}"}),
		Concurrency: 4,
		Requests:    100,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(trial.Requests.OK, "ok,", trial.Requests.Failed, "failed:", trial.Statuses)
	// Output: 99 ok, 1 failed: map[200:99 404:1]
}

// An open loop sends at a rate, whatever the server does. The schema comes from the server's reflection.
func ExampleRun_grpc() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		fmt.Println(err)
		return
	}
	server := grpcgo.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	reflection.Register(server)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	trial, err := load.Run(context.Background(), load.Config{
		Client: grpc.New(grpc.Options{
			URL:         "grpc://" + listener.Addr().String() + "/grpc.health.v1.Health/Check",
			Data:        `{"service": ""}`,
			ExpectField: []string{"status=SERVING"},
		}),
		Rate:     500,
		Duration: 100 * time.Millisecond,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(trial.Protocol, trial.Statuses)
	fmt.Println("p99 within the timeout:", trial.Histograms.Latency.Quantile(0.99) < 10*time.Second)
	// Output:
	// gRPC map[OK:50]
	// p99 within the timeout: true
}
