package scenario

import "testing"

func TestErrorsAboutStreams(t *testing.T) {
	refused(t, []string{"grpc-protobuf", "--messages=0"}, "--messages:", "-d '[]'")
	refused(t, []string{nowhere, "--streams=client"}, "--streams:", "gRPC-Web, WebSocket or WebTransport")
	refused(t, []string{"grpc-web+http://127.0.0.1:1/a/b", "--streams=client"}, "--streams:", "both sides can send")
	refused(t, []string{"ws://127.0.0.1:1", "--streams=server"}, "--streams:", "without a schema")
}
