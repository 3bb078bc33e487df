package main

import (
	"slices"
	"strings"
	"testing"

	"rpclab/result"
)

func advise(args string) []string { return strings.Fields("advise " + args) }

// flat undoes the wrapping of a report's lines.
func flat(in *invocation) string { return strings.Join(strings.Fields(in.stdout.String()), " ") }

func TestAdviseMeasuresAndThenReadsItsResult(t *testing.T) {
	sh := newProcessShell(t)
	in := sh.start(advise("grpc-protobuf http-json connect --browser --size 2KB --peak-rate 500 --p99 5s --set slots=1 --set delay=4ms " +
		"--rounds 1 -z 1s --warmup 0 --seed 7 --price cpu=0.04/h -o result.json -o advice.md")...).exits(exitDone)
	r := in.result()
	wantText(t, in.stderr.String(), "Measuring 2 stacks at saturation, then at the peak: 4 trials, taking 4s")
	wantText(t, flat(in), "out, grpc-protobuf: a browser cannot", "It is a tie between", "A peak of 500 req/s takes", "cost per month")
	wantText(t, sh.read("advice.md"), "The path through the decision", "The evidence", "It is a tie")
	wantText(t, strings.Join(r.Command, " "), "rpclab advise grpc-protobuf", "--browser", "--seed=7")
	wantEqual(t, "tied", slices.Sorted(slices.Values(r.Advice.Tied)), "[connect http-json]")
	for _, e := range r.Advice.Evidence {
		// One slot of 4 ms serves at most 250 a second, and 60% of that is planned.
		wantAtLeast(t, "instances", e.Instances, 4)
		paced := r.Whole(result.Variant{Target: e.Stack}, result.RoleLatency)[0]
		wantEqual(t, "an instance's share", paced.Load.Rate, 500/float64(e.Instances))
		wantEqual(t, "size", paced.Settings["size"], "2000B")
	}

	wantText(t, sh.start("report", "result.json", "--at-rate", "9").exits(exitBadInput).stderr.String(), "rests on its prices")
	again := sh.start(advise("result.json http-json connect --readable -o again.html")...).exits(exitDone)
	wantText(t, sh.read("again.html"), "\nrpclab advise result.json http-json connect --readable</pre>")
	wantText(t, flat(again), "Choose http-json, the only stack left")
	wantEqual(t, "standard error", again.stderr.String(), "")
	wantText(t, flat(sh.start(advise("result.json http-json --size 10KB")...).exits(exitNotMeasured)), "only on records of 2.00 KB", "not on records of 10.0 KB")
	wantText(t, flat(sh.start(advise("result.json http-json --peak-rate 500 --p99 1ms")...).exits(exitFailed)), "p99 within 1 ms ruled out the last, http-json")
}

func TestAdviseRunsTheMixedLoad(t *testing.T) {
	sh := newProcessShell(t)
	in := sh.start(advise("grpc-protobuf --held-connections 20 --p99 10s --rounds 1 -z 200ms --warmup 0 -o result.json")...).exits(exitDone)
	s := in.result().Advice.Separation
	wantEqual(t, "the study", []any{s.HeldConnections, s.Bursts, s.Serve}, "[20 false unsettled]")
	wantText(t, flat(in), "short.p99", "1 round cannot settle whether to serve the 20 held connections apart", "p99 is judged at")
	wantText(t, flat(sh.start(advise("result.json --held-connections 20 --bursts")...).exits(exitDone)), "short.p99", "and not with 20 held connections and bursts")
}

func TestAdviseWithoutLoad(t *testing.T) {
	sh := newProcessShell(t)
	dry := sh.start(advise("--streaming --schema-evolution --bursts --held-connections 9 --dry-run -o result.json")...).exits(exitDone)
	wantText(t, flat(dry), "2 stacks at saturation, then the study mixed-load: 32 trials, taking 58s", "grpc-protobuf and grpc-flatbuffers")
	wantEqual(t, "the dry run's output", sh.read(resultFile), "")
	for args, words := range map[string]string{
		"--streaming=both": "server, client or bidi", "--streaming server": "--streaming=server", "--peak-rate NaN": "--peak-rate", "--peak-rate 0": "--peak-rate",
		"--p99 0s": "--p99", "--p99 20": "--p99", "--held-connections -1": "--held-connections", "--size 1B": "--size", "grpc-protobuff": "grpc-protobuf",
		"http://127.0.0.1:1": "no URL", "absent.json": "absent.json", "absent.json --rounds 2": "--rounds has no effect", "--dry-run -o advice.docx": "extension",
	} {
		sh.refused(exitBadInput, advise(args), words)
	}
	none := sh.start(advise("--browser --streaming --schema-evolution -o result.json -o advice.html -o advice.prom -o advice.xml -o advice.csv")...).exits(exitFailed)
	wantText(t, flat(none), "the need for schema evolution ruled out the last, websocket-json and webtransport")
	wantText(t, sh.read("advice.html"), "no schema says which changes are safe")
	wantText(t, sh.read("advice.xml"), "<failure", "schema evolution")
	wantEqual(t, "decision", none.result().Advice.Decision, result.NothingFits)
}
