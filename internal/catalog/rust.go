package catalog

import (
	"rpclab/internal/catalog/recipe"
)

var inRust = []Stack{{
	Name:        "rust-tonic",
	Description: "gRPC with Protocol Buffers, in Rust (tonic)",
	Recipe:      recipe.Rust("rust-tonic"),
	abilities:   declare(overGRPC, inProtobuf),
	has:         streams | rust,
	request:     describedRequest,
}}

func rustSettings() []Setting {
	return section(rust,
		setting("allocator", "KIND", "on Linux, the malloc: glibc, tcmalloc or jemalloc (the system's)",
			oneOf("glibc", "tcmalloc", "jemalloc")))
}
