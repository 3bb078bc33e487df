// Ladder is the server of the studies pgo and ladder. Whatever its flags, it decodes each record, reads
// every field into a checksum, stores that with one Redis SET, and responds with the record and the checksum.
//
// It is a program apart from rpclab, with few dependencies, as a build with a profile compiles them all again.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"strconv"

	"rpclab/internal/servers/debug"
)

func main() {
	httpPort := flag.Int("http", 0, "serve JSON over HTTP/1.1 on this `port`")
	grpcPort := flag.Int("grpc", 0, "serve gRPC on this `port`")
	debugPort := flag.Int("debug", 0, "serve /debug/pprof/ and /metrics on this `port`")
	redisPort := flag.Int("redis", 0, "the `port` of a Redis server; without it nothing is stored")
	pool := flag.Bool("pool", false, "keep the connections to Redis")
	reuse := flag.Bool("reuse", false, "keep a stream's records, and the buffers that responses are encoded in")
	flag.Parse()
	if (*httpPort == 0) == (*grpcPort == 0) {
		log.Fatal("give either --http PORT or --grpc PORT")
	}

	var orders *store
	if *redisPort != 0 {
		orders = newStore(loopback(*redisPort), *pool)
	}
	if *debugPort != 0 { // first, as the other port being open says that the server is ready
		debug.Serve(listen(*debugPort))
	}
	if *httpPort != 0 {
		log.Fatal(http.Serve(listen(*httpPort), jsonHandler(orders)))
	}
	log.Fatal(grpcServer(orders, *reuse).Serve(listen(*grpcPort)))
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func listen(port int) net.Listener {
	l, err := net.Listen("tcp", loopback(port))
	if err != nil {
		log.Fatal(err)
	}
	return l
}
