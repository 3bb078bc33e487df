// Package micro holds benchmarks of what is too small to see over a socket: goroutines and threads,
// the heap, and queues. Each has a test that it does what its name says.
//
// go test -count repeats a benchmark before it goes on to the next, so a drift in the machine's speed
// passes for a difference. bench/findings runs the whole set once in each round instead.
package micro
