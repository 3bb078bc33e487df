// Package pipedtest has moved to protocoltest.
package pipedtest

import "rpclab/internal/protocol/protocoltest"

var Program = protocoltest.Program
