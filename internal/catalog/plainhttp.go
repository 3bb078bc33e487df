package catalog

import (
	"slices"

	"rpclab/internal/catalog/recipe"
)

// onPlainHTTP are the counterparts of http-json that can hold very many connections.
var onPlainHTTP = []Stack{{
	Name:        "java-http",
	Description: "HTTP/1.1 with JSON, in Java, with a thread for each connection (Apache HttpCore, Jackson)",
	Caveat:      "its buffers have 8 KiB, as hyper's do, and not HttpCore's 32 KiB; unless gc is set, the collector is G1",
	Recipe:      recipe.JavaHTTP(),
	abilities:   declare(overHTTP, inJSON),
	has:         jit | java | sharedPort | threaded,
	request:     post,
}, {
	Name:        "rust-axum",
	Description: "HTTP/1.1 with JSON, in Rust (axum on hyper, serde_json)",
	Recipe:      recipe.Rust("rust-axum"),
	abilities:   declare(overHTTP, inJSON),
	has:         rust | sharedPort,
	request:     post,
}}

func plainHTTPSettings(c *Config) []Setting {
	return slices.Concat(
		section(sharedPort, processesSetting(c)),
		section(threaded,
			setting("threads", "KIND", "each connection's thread: platform, or virtual, which needs Java 21 (platform)",
				oneOf("platform", "virtual"))))
}

func processesSetting(c *Config) Setting {
	return setting("processes", "N", "how many processes share the port, by SO_REUSEPORT, on Linux (1)", count(&c.Socket.Processes, 1, 64))
}

// SharesPort reports whether the stack has the setting processes.
func (s Stack) SharesPort() bool { return s.hasAll(tcp) || s.hasAll(sharedPort) }

// ThreadPerConnection reports whether, with those settings, each connection keeps one of the kernel's threads.
func (s Stack) ThreadPerConnection(given map[string]string) bool {
	return s.hasAll(threaded) && given["threads"] != "virtual"
}

// RoughBytesPerConnection is for refusing a load that would exhaust a machine's memory. No result holds it.
func (s Stack) RoughBytesPerConnection(given map[string]string) int {
	switch {
	case s.ThreadPerConnection(given):
		return 180_000
	case s.hasAll(threaded):
		return 60_000
	case s.hasAll(rust):
		return 12_000
	}
	return 20_000
}
