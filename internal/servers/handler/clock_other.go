//go:build !linux && !darwin

package handler

import "time"

// threadTime stands still: Windows counts a thread's CPU time only in scheduler ticks.
func threadTime() time.Duration { return 0 }
