package main

import (
	"encoding/json"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"rpclab/internal/observe/host"
)

func TestDoctor(t *testing.T) {
	sh := newProcessShell(t)
	var checkup host.Checkup
	if err := json.Unmarshal([]byte(sh.start("doctor", "--json").exits(exitDone).stdout.String()), &checkup); err != nil {
		t.Fatal(err)
	}
	if first := checkup.Findings[0]; first.Name != "cores" || first.Value != strconv.Itoa(runtime.NumCPU()) {
		t.Errorf("the first finding is %+v", first)
	}
	page := sh.start("doctor").exits(exitDone).stdout.String()
	for _, f := range checkup.Findings {
		wantText(t, "\n"+page, "\n"+f.Name+" ")
	}
	if last := page[strings.LastIndex(page, "\n\n"):]; !strings.Contains(last, "machine") || !strings.HasSuffix(last, ".\n") {
		t.Errorf("it ends with %q", last)
	}
	sh.refused(exitBadInput, []string{"doctor", "now"}, "doctor --help")
}
