package shardsum

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"rpclab/result"
)

// mergeRules says what becomes of each field when two like shards are merged. A struct that is
// not listed must have all of its own fields listed. Those of Metrics go by that name, wherever they stand.
var mergeRules = map[string]string{
	"added": `Metrics.RPS Metrics.Requests.Sent Metrics.Requests.OK Metrics.Requests.Failed Metrics.Requests.Unsent Metrics.Requests.Resent Metrics.Statuses
		Metrics.Stream.Sent Metrics.Stream.Received Metrics.Stream.SentPerS Metrics.Stream.ReceivedPerS Metrics.Stream.BlockedS
		Metrics.Histograms.Latency Metrics.Histograms.Service Metrics.Histograms.Failure Metrics.Histograms.FirstMessage Metrics.Histograms.Gap Metrics.Histograms.RoundTrip
		Metrics.Stream.Tokens.Input Metrics.Stream.Tokens.Output Metrics.Stream.Tokens.OutputPerS Metrics.Stream.Tokens.WithoutUsage
		Metrics.Histograms.TimePerToken
		Trials.WarmupRequests Trials.Warmup.RPS Trials.Stages.From Trials.Stages.To Trials.Errors Trials.Bytes.Sent Trials.Bytes.Received
		Trials.Connections.Opened Trials.Connections.Failed Trials.Connections.Resumed Trials.Connections.BlockedS Trials.Addresses.Connections Trials.Addresses.Requests
		Trials.Network.ConnectTimes Trials.Network.Connects Trials.Network.Handshakes Trials.Network.FirstBytes Trials.Network.Retransmits Trials.Network.ConnectWaitS Trials.Network.Frames Trials.Network.Readings
		Trials.Users.SetupErrors Trials.Users.SetupsAgain
		Trials.Proxy.Replicas.OK Trials.Proxy.Replicas.Failed
		Trials.Held.Asked Trials.Held.Opened Trials.Held.Failed Trials.Held.Untried Trials.Held.Dropped Trials.Held.Abandoned Trials.Held.AtEnd Trials.Held.Standing
		Trials.Held.Failures Trials.Held.Drops Trials.Held.Requests Trials.Held.SetupRate Trials.Held.SetupTimes
		Trials.Held.Server.BeforeBytes Trials.Held.Server.HeldBytes Trials.Held.Generator.BeforeBytes Trials.Held.Generator.HeldBytes
		Trials.Held.Server.Further.Connections Trials.Held.Server.Further.ResidentBytes Trials.Held.Server.Further.ReservedBytes
		Trials.Timing.Calls Trials.Timing.LatencyS Trials.Timing.ServiceS Trials.Timing.PartsS
		Trials.Generator.CPUTimeS Trials.Generator.Workers Trials.Generator.LatenessTimes Trials.Generator.Waited Trials.Generator.WaitS
		Trials.Series.Intervals.OK Trials.Series.Intervals.Failed Trials.Series.Intervals.Unsent Trials.Series.Intervals.Latency`,
	// One shard's, or the highest, the lowest or the mean.
	"kept": `Format Tool Host Commit Label Scenario Command Complete Targets Baselines Omitted Sweep Logs Warnings Pricing
		Trials.Target Trials.URL Trials.Protocol Trials.Stack Trials.StackRuntime Trials.StackCaveat Trials.Settings Trials.Load Trials.Groups Trials.Role Trials.Round
		Trials.StartedAt Trials.DurationS Trials.ElapsedS Trials.Interrupted Trials.Aborted Trials.Warmup.DurationS Trials.Warmup.Steady Trials.Samples
		Trials.Stages.Group Trials.Stages.Name Trials.Stages.StartS Trials.Stages.DurationS Trials.Stages.Model Trials.Connections.Reuse Trials.Connections.StreamLimit
		Metrics.Stream.Unpaired Trials.Proxy.Name Trials.Proxy.Balance Trials.Proxy.Replicas.Name Trials.Proxy.Replicas.Weight
		Trials.Proxy.Replicas.Backup Trials.Proxy.Replicas.Killed Trials.Generator.Stalls Trials.Network.Negotiated Trials.Network.RTTMS Trials.Network.MinRTTMS Trials.Network.JitterMS
		Trials.Held.BeganAt Trials.Held.SetupS Trials.Generator.Busy Trials.Generator.PausedS Trials.Steal Trials.Series.IntervalMS Trials.Series.Peaks`,
	"made anew": `Metrics.Latency Metrics.Service Metrics.Failure Metrics.FewSamples Metrics.Stream.FirstMessage Metrics.Stream.Gap Metrics.Stream.RoundTrip Thresholds
		Trials.Merged Trials.Network.Connect Trials.Network.TLS Trials.Network.FirstByte Trials.Network.ConnectTime Trials.Network.TimeSeries
		Trials.Held.Setup Trials.Generator.Lateness Trials.Details Trials.Warnings Trials.Slowest Metrics.Stream.Tokens.TimePerToken`,
	// What is of one shard alone, what no shard of several has, what two connections are too few for, and what is left for lab.JudgeMerged.
	"dropped": `Fingerprint Stopping Unsliced Shard LaterCommands Conclusion DecidedBy Comparisons Asked Margin Gates Capacity Curves Overloads Growths Costs Advice
		Trials.Server Trials.ServerFound Trials.Services Trials.Unwatched Trials.Insights Trials.Profiled Trials.Events Trials.Proxy.Replicas.Process Trials.Held.Server.PerConnectionBytes Trials.Held.Generator.PerConnectionBytes
		Trials.Held.Generator.Further
		Trials.Warmup.CPUTimeS Trials.Shard Trials.Slices Trials.Search Trials.Source Trials.Benchmark Trials.RPSVariation Trials.OverrunMS Trials.Generator.CPUs Trials.Explanation Trials.Cost`,
}

// fill gives every field a value, and every list and map one item.
func fill(v reflect.Value, depth int) {
	if h, ok := reflect.TypeAssert[*result.Histogram](v.Addr()); ok {
		h.Record(time.Second)
		return
	} else if at, ok := reflect.TypeAssert[*time.Time](v.Addr()); ok {
		*at = time.Unix(1e9, 0)
		return
	} else if depth > 14 { // a flame graph has no end
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth+1)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth+1)
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		item := reflect.New(v.Type().Elem()).Elem()
		fill(key, 0)
		fill(item, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, item)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), depth+1)
			}
		}
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Interface:
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

// inner passes through pointers, lists and maps to the one item that fill put there.
func inner(v reflect.Value) reflect.Value {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		return inner(v.Elem())
	case kind == reflect.Slice && v.Len() > 0:
		return inner(v.Index(0))
	case kind == reflect.Map && v.Len() > 0:
		return inner(v.MapIndex(v.MapKeys()[0]))
	}
	return v
}

func TestEveryFieldHasARuleForMerging(t *testing.T) {
	filled := func(index int) *result.Result {
		r := &result.Result{}
		fill(reflect.ValueOf(r).Elem(), 0)
		r.Shard.Index = index
		r.Shard.Count = 2
		r.Trials[0].Interrupted = false
		r.Trials[0].Series.IntervalMS = 100
		r.Trials[0].Stream.Unpaired = false // or there would be no round trip
		r.Trials[0].Calls["x"].Stream.Unpaired = false
		r.Trials[0].Users.Flows["x"].Stream.Unpaired = false
		r.Trials[0].Users.Setup["x"].Stream.Unpaired = false
		r.Trials[0].Stages[0].Stream.Unpaired = false
		return r
	}
	m := merger{origin: time.Unix(1e9, 0)}
	for index := range 2 {
		if err := m.add("file", filled(index)); err != nil {
			t.Fatal(err)
		}
	}
	rules := map[string]string{}
	for rule, paths := range mergeRules {
		for path := range strings.FieldsSeq(paths) {
			rules[path] = rule
		}
	}
	var check func(path string, one, whole reflect.Value)
	check = func(path string, one, whole reflect.Value) {
		var holds bool
		switch rules[path] {
		case "added":
			sum := inner(whole).Interface()
			if h, ok := sum.(result.Histogram); ok {
				sum = h.Count()
			}
			holds = fmt.Sprint(sum) == "2"
		case "kept":
			holds = reflect.DeepEqual(one.Interface(), whole.Interface())
		case "made anew":
			holds = !whole.IsZero() && !reflect.DeepEqual(one.Interface(), whole.Interface())
		case "dropped":
			holds = whole.IsZero()
		default:
			one, whole = inner(one), inner(whole)
			if whole.Kind() != reflect.Struct || whole.Type() == reflect.TypeFor[result.Histogram]() || whole.Type() == reflect.TypeFor[time.Time]() {
				t.Errorf("%s has no rule: have result.Sum deal with it, and list it in mergeRules", path)
				return
			}
			if one.Type() == reflect.TypeFor[result.Metrics]() {
				path = "Metrics"
			}
			for i := range one.NumField() {
				if field := one.Type().Field(i); field.IsExported() { // no other is stored
					check(strings.TrimPrefix(path+"."+field.Name, "."), one.Field(i), whole.Field(i))
				}
			}
			return
		}
		if !holds {
			t.Errorf("%s should be %s, and is %+v", path, rules[path], inner(whole))
		}
	}
	check("", reflect.ValueOf(filled(0)), reflect.ValueOf(m.whole()))
}
