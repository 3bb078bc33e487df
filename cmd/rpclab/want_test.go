package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/list"
	"rpclab/result"
)

func sum(counts map[string]int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// wantEqual compares values as they print, so that a count can be held against a plain number.
func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantAtLeast[T int | int64 | uint64 | float64 | time.Duration](t *testing.T, what string, got, minimum T) {
	t.Helper()
	if got < minimum {
		t.Errorf("%s: got %v, want at least %v", what, got, minimum)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

// wantSuccesses checks that n calls fell due, and that all succeeded.
func wantSuccesses(t *testing.T, got result.Requests, n int64) {
	t.Helper()
	if got.OK != n || got.Due() != n || n == 0 {
		t.Errorf("requests: got %+v, want %d successes", got, n)
	}
}

func wantWarning(t *testing.T, trial *result.Trial, code result.Code, parts ...string) {
	t.Helper()
	i := slices.IndexFunc(trial.Warnings, func(w result.Warning) bool { return w.Code == code })
	if i < 0 {
		t.Fatalf("no warning %s in %v", code, trial.Warnings)
	}
	wantText(t, trial.Warnings[i].Message, parts...)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func count[T any](items []T, such func(T) bool) int { return len(list.Filter(items, such)) }
