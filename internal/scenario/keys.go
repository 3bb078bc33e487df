package scenario

import (
	"cmp"
	"slices"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// Limits, set above real use.
const (
	maxRate     = 10e6
	minRate     = 1e-6
	maxMultiple = 100 // of a capacity
	maxInFlight = 1_000_000
	maxRounds   = 10_000
	maxStages   = 1000
	maxCalls    = keys.MaxLayers
	maxTargets  = 100
	maxServices = 100
	maxSecrets  = 10_000
	// maxBulk bounds all targets together, each with what it inherits. A call counts as callBulk more.
	maxBulk  = 32 << 20
	callBulk = 2 << 10
)

// The topics that mean more than a heading in help. A call that has a key of topicLoad becomes a group of its own.
const (
	topicLoad    = "Load"
	topicRequest = "Request"
	topicCost    = "Cost"
)

// Table returns the scenario's own keys, and among them those of the protocols.
func Table(protocols spec.Protocols) keys.Table {
	var ownTopics, others keys.Table
	for _, p := range protocols {
		for _, key := range p.Keys {
			switch {
			case slices.Contains(ownTopics, key) || slices.Contains(others, key):
			case key.Topic == keys.TopicProtocol:
				others = append(others, key)
			default:
				ownTopics = append(ownTopics, key)
			}
		}
	}
	return slices.Concat(
		loadKeys, holdKeys, trialKeys, requestKeys, streamKeys, checkKeys, ownTopics, others, connectionKeys, tlsKeys,
		serverKeys, proxyKeys, probeKeys, verdictKeys, costKeys, kubernetesKeys, resultKeys,
	)
}

// Incidental names the keys that change nothing that is measured, in which two stored scenarios may therefore differ.
func Incidental() []string {
	return Table(nil).Where(func(k *keys.Key) bool { return k.Effect == keys.Incidental }).Names()
}

// topic gives keys their topic, and the scope, commands and effect that hold for each unless it declares its own.
func topic(name string, scope keys.Scope, commands keys.Commands, effect keys.Effect, rows keys.Table) keys.Table {
	for _, key := range rows {
		key.Topic = name
		key.Scope = cmp.Or(key.Scope, scope)
		key.Commands = cmp.Or(key.Commands, commands)
		key.Effect = cmp.Or(key.Effect, effect)
	}
	return rows
}

// notSearching are the commands that offer the load that they are given.
const notSearching = keys.Run | keys.Compare

// uses says what differs in some commands.
type uses = map[keys.Commands]keys.Use

// changedKeys is for a diff, whose two results each have a seed and rounds of their own.
func changedKeys(before, after map[string]any) []string {
	ignored := Table(nil).Where(func(k *keys.Key) bool { return k.Effect == keys.Incidental || k.Is(keys.Recorded) })
	return keys.Differences(before, after, ignored.Names()...)
}
