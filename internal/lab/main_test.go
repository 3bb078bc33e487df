package lab_test

import (
	"testing"

	"rpclab/internal/lab"
	"rpclab/internal/protocol/all"
	"rpclab/internal/testserver/child"
)

func TestMain(m *testing.M) {
	lab.TestDrivers = all.Drivers()
	child.Main(m)
}
