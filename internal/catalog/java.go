package catalog

import (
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
	return section(java, setting("gc", "KIND", "the collector: parallel, g1 or zgc (g1)", oneOf("parallel", "g1", "zgc")))
}
