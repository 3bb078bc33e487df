package scenario_test

import (
	"rpclab/internal/protocol/all"
	"rpclab/internal/scenario"
)

func init() { scenario.Protocols = all.Protocols() }
