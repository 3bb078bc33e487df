package scenario

import "rpclab/internal/keys"

// Key and TopicCost stay only until their last user has moved to package keys.
type Key = keys.Key

const TopicCost = topicCost
