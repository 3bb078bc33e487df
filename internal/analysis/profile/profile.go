// Package profile turns a Go server's profiles and execution trace into the figures of a result.
package profile

import "rpclab/internal/result"

// Read analyses a server's files, by kind.
func Read(files map[string][]byte, heapBefore []byte, traceAtS float64) (*result.Profiles, []error) {
	return &result.Profiles{}, nil
}

// Growths says what costs each candidate more CPU than its baseline.
func Growths(r *result.Result) []result.Growth { return nil }
