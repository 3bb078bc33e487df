package process

import "rpclab/internal/base/cpuset"

// These have moved to package cpuset.
var (
	Cores      = cpuset.Allowed
	ParseCPUs  = cpuset.Parse
	SplitCores = cpuset.Split
	LocalNode  = cpuset.LocalNode
	PinSelf    = cpuset.PinSelf
)
