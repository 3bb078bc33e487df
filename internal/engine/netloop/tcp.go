package netloop

import "time"

// TCPInfo is the kernel's account of a connection.
type TCPInfo struct {
	// RTT is smoothed, and Jitter is its mean deviation. All three are 0 until there is a sample.
	RTT, MinRTT, Jitter time.Duration
	// Retransmits counts the segments sent again since the connection's first SYN, and wraps around.
	Retransmits uint32
	// Settled is true if all that was sent has been acknowledged, so nothing can be sent again.
	Settled bool
	// Unsent counts the bytes that the kernel has taken, and has yet to send for the first time.
	Unsent uint32
}
