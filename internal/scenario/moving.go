package scenario

import "rpclab/internal/keys"

// These stay only until their users have moved to package keys.
type (
	Entry = keys.Entry
	Value = keys.Value
	Key   = keys.Key
)

const (
	Null, List, Map = keys.Null, keys.List, keys.Map

	NeedProto, NeedThrift NeedKind = -1, -2

	TopicLoad, TopicCost, TopicResult, TopicVerdict, TopicProbe, TopicKubernetes = "", "1", "2", "3", "4", "5"
)

var (
	Flag     = keys.Flag
	ReadYAML = keys.ReadFile
	Keys     = Table(nil)
)
