// Package fbgrpc is the gRPC service that flatc generates beside package fb.
package fbgrpc

import "rpclab/internal/catalog/api/fb"

// The generated code takes these for its own package's.
type (
	EchoMessage = fb.EchoMessage
	Record      = fb.Record
	RecordReply = fb.RecordReply
)
