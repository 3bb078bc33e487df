package shard

import (
	"encoding/json"
	"reflect"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/keys"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// Build describes this program, so that a shard can refuse a coordinator that would read, measure or merge otherwise.
func Build() fleet.Build {
	traits := []any{
		reflect.TypeFor[scenario.Input](), reflect.TypeFor[order](), reflect.TypeFor[answer](), reflect.TypeFor[update](),
		result.Format, sampleHistogram(), sampleSchedule(),
	}
	for _, key := range scenario.Table(driver.Declarations(driver.Registered())) {
		traits = append(traits, key.Name, key.HelpIn(keys.Run)) // which gives its default
	}
	return fleet.ThisBuild(traits...)
}

// sampleHistogram shows the buckets and their encoding.
func sampleHistogram() string {
	var h result.Histogram
	for d := time.Duration(1); d < time.Hour; d = 3*d + 1 {
		h.Record(d)
	}
	text, _ := json.Marshal(&h) // it has no value that JSON lacks
	return string(text)
}

// sampleSchedule shows how a load is divided. Its times are rounded, as floating point may differ by architecture in the last bit.
func sampleSchedule() (due []time.Duration) {
	arrivals := pace.Even(pace.Steady(10, time.Minute))
	arrivals.Divide(pace.Share{Index: 1, Count: 3}, 0)
	for range 5 {
		at, _ := arrivals.Due()
		due = append(due, at.Round(time.Millisecond))
		arrivals.Advance()
	}
	return due
}
