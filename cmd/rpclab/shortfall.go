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
