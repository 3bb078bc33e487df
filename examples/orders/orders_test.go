package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"rpclab/result"
)

func TestScenarios(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds rpclab and the example")
	}
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	rpclab := filepath.Join(t.TempDir(), "rpclab.exe") // Windows needs the extension, and no system minds it
	if out, err := exec.Command("go", "build", "-o", rpclab, "rpclab/cmd/rpclab").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("TOKEN", "x")
	run := func(t *testing.T, args ...string) []result.Trial {
		file := filepath.Join(t.TempDir(), "result.json")
		out, err := exec.Command(rpclab, append(args, "--threshold", "errors<=0", "-o", file)...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
			t.Fatalf("%v\n%s", err, out)
		}
		var r result.Result
		data, _ := os.ReadFile(file)
		if err := json.Unmarshal(data, &r); err != nil {
			t.Fatal(err)
		}
		for _, judged := range r.Thresholds {
			if !judged.Passed && judged.Unit != "ms" { // a busy machine can miss a limit on latency
				t.Errorf("%s failed:\n%s", judged.Threshold, out)
			}
		}
		if _, err := os.Stat("dump.rdb"); err == nil {
			t.Error("Redis left a dump behind")
		}
		return r.Trials
	}

	t.Run("orders", func(t *testing.T) {
		trials := run(t, "compare", "orders.yaml", "--rounds", "1", "--warmup", "0", "-r", "500", "-n", "100")
		if len(trials) != 2 {
			t.Fatalf("there are %d trials, want one of each target", len(trials))
		}
		for _, trial := range trials {
			reads := trial.Calls["read"].Requests.OK
			writes := trial.Calls["write"].Requests.OK
			if reads+writes != 100 || writes == 0 || reads <= writes {
				t.Errorf("%s: %d reads and %d writes succeeded, want about 80 and 20", trial.Target, reads, writes)
			}
			if runtime.GOOS == "linux" && trial.Services["redis"].RSSPeakBytes == 0 {
				t.Errorf("%s: Redis was not watched", trial.Target)
			}
		}
	})

	t.Run("sale", func(t *testing.T) {
		if runtime.GOOS == "windows" {
			t.Skip("Windows has no signal STOP")
		}
		trial := run(t, "run", "sale.yaml")[0]
		if browsed := trial.Calls["browse"].Requests.OK; browsed != 550+2000+100 {
			t.Errorf("%d shoppers were served, want the area under the stages", browsed)
		}
		if created, got := trial.Calls["create"].Requests.OK, trial.Calls["get"].Requests.OK; got == 0 || got > created {
			t.Errorf("%d orders were created and %d read back", created, got)
		}
		if len(trial.Events) != 2 || trial.Events[0].Error+trial.Events[1].Error != "" {
			t.Errorf("the events were %+v", trial.Events)
		}
	})
}
