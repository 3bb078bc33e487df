// Package rpclab holds the part of this module that a scenario's source key builds on a user's
// machine. It stands here because only the module's root can embed go.mod.
package rpclab

import "embed"

// Ladder is the server in stacks/ladder, all that it needs of this module, and the locked versions of the rest.
//
//go:embed go.mod go.sum
//go:embed stacks/ladder/main.go stacks/ladder/http.go stacks/ladder/grpc.go stacks/ladder/reuse.go stacks/ladder/store.go
//go:embed internal/catalog/api/api.go internal/catalog/api/record.go
//go:embed internal/servers/pb/pb.go internal/servers/pb/stack.pb.go internal/servers/pb/stack_grpc.pb.go
//go:embed internal/servers/debug/debug.go internal/servers/debug/metrics.go
var Ladder embed.FS
