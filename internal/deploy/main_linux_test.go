package deploy_test

import (
	"testing"

	"rpclab/internal/deploy"
	"rpclab/internal/protocol/all"
	"rpclab/internal/testserver/child"
)

func TestMain(m *testing.M) {
	deploy.TestProtocols = all.Protocols()
	child.Main(m)
}
