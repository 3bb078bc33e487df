// Package result is rpclab's stored format: what was measured, and enough of it that every report can be drawn from
// the file alone. It imports no other package of rpclab's.
//
// A [Result] is what one scenario measured, and is what -o result.json saves. It holds a [Trial] for each measured
// window of load on one target. A trial's [Metrics] have the counts, the rate and the latencies of its calls.
// Behind every percentile is a [Histogram], and all histograms have one layout, so they add up exactly.
//
// [ReadFile] and [Decode] read a result, and refuse one that is damaged. [Result.Encode] writes one.
// [Sum] adds up trials: those that ran side by side, such as the shards of one load, or one after another, such as rounds.
//
// # Compatibility
//
// The JSON keys are a contract. Later versions add keys, and never rename or remove one.
// A value that was not measured is absent, never 0, so such values are pointers or are omitted when empty.
// A name that ends in S is in seconds, and one that ends in MS in milliseconds.
package result
