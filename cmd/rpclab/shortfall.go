package main

import (
	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// shortfall returns why a result is a failure, if it is one.
func shortfall(r *result.Result) error {
	if err := verdict.Shortfall(r); err != nil {
		return failed{err}
	}
	return nil
}

func count[T any](items []T, such func(T) bool) (n int) {
	for _, item := range items {
		if such(item) {
			n++
		}
	}
	return n
}
