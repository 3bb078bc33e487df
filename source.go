// Package rpclab holds the part of this module that a scenario's source key builds on a user's
// machine. It stands here because only the module's root can embed go.mod.
package rpclab

import "embed"

// Ladder is the server in stacks/ladder, all that it needs of this module, and the locked versions of the rest.
//
//go:embed go.mod go.sum
//go:embed stacks/ladder/main.go stacks/ladder/http.go stacks/ladder/grpc.go stacks/ladder/reuse.go stacks/ladder/store.go
//go:embed internal/stack/handler/handler.go internal/stack/handler/checksum.go internal/stack/handler/record.go
//go:embed internal/stack/pb/pb.go internal/stack/pb/stack.pb.go internal/stack/pb/stack_grpc.pb.go
//go:embed internal/stack/debug/debug.go internal/stack/debug/metrics.go internal/stack/debug/counter.go
var Ladder embed.FS
