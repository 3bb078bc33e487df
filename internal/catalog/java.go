package catalog

import (
	"slices"

	"rpclab/internal/catalog/recipe"
)

var inJava = []Stack{{
	Name:        "java-grpc",
	Description: "gRPC with Protocol Buffers, in Java (grpc-java on Netty)",
	Caveat:      "unless gc is set, the collector is G1, even on one core",
	Recipe:      recipe.Java(),
	abilities:   declare(overGRPC, inProtobuf),
	has:         jit | metrics | streams | java,
	request:     describedRequest,
}}

func javaSettings() []Setting {
	return slices.Concat(
		section(java,
			setting("gc", "KIND", "the collector: parallel, g1 or zgc (g1)", oneOf("parallel", "g1", "zgc")),
			setting("heap", "SIZE", "a fixed size for the heap (it grows, up to a quarter of the memory)",
				size(new(int64), 16<<20, 1<<40, "from 16MiB to 1TiB, such as 64MiB"))),
		section(java|streams,
			setting("on-ready", "BOOL", "whether a stream heeds flow control, and waits for onReady; false buffers without bound (true)",
				oneOf("true", "false"))),
	)
}
