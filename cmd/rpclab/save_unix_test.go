//go:build unix

package main

import (
	"os"
	"testing"
)

// A limit on a file's size fails a write in the middle, as a full disk does.
func TestASaveThatFindsNoRoomKeepsTheEarlierResult(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	sh.run(server.with("-n", "5")...)
	earlier := sh.read(resultFile)
	sh.ulimit = "-f 1"
	in := sh.start("run", server.URL, "-n", "7", "-o", resultFile).exits(exitNotMeasured)
	wantText(t, in.stderr.String(), "cannot write", resultFile, "too large")
	wantText(t, in.stdout.String(), "Latency")
	left, _ := os.ReadDir(sh.dir)
	wantEqual(t, "the earlier result is whole, and the files", []any{sh.read(resultFile) == earlier, len(left)}, []any{true, 1})
}
