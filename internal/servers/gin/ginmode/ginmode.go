// Package ginmode keeps a GIN_MODE that Gin does not know from ending every command: Gin panics at
// one as it is initialised. A valid mode is left for the servers that rpclab starts.
//
// Of the packages whose imports are ready, Go initialises the first by import path. This one needs
// only os, so it runs before text/template, which needs os too and which Gin needs. It must import nothing else.
package ginmode

import "os"

func init() {
	switch os.Getenv("GIN_MODE") {
	case "", "debug", "release", "test":
	default:
		_ = os.Unsetenv("GIN_MODE")
	}
}
