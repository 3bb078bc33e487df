package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// alone runs a script in namespaces of its own, where it may fill a disk and use up ports, and returns what it printed.
func (sh *shell) alone(script string) string {
	unshare := []string{"--map-root-user", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"}
	if exec.CommandContext(sh.Context(), "unshare", append(unshare, "ip link set lo up")...).Run() != nil {
		sh.Skip("it needs ip, and leave to make namespaces")
	}
	command := exec.CommandContext(sh.Context(), "unshare", append(unshare, "ip link set lo up\n"+script)...)
	command.Dir, command.Env = sh.dir, append(os.Environ(), sh.env...)
	output, _ := command.CombinedOutput()
	return string(output)
}

func TestAFullDiskKeepsTheEarlierResults(t *testing.T) {
	sh := newProcessShell(t)
	sh.write(filepath.Join("disk", "empty"), "")
	wantText(t, sh.alone(`mount -t tmpfs -o size=1m none disk && cd disk
		"$SELF" run http-json -n 5 -o r.json -o r.html >/dev/null && md5sum r.* >../sums
		cat /dev/zero >filler
		"$SELF" run http-json -n 7 -o r.json -o r.html; echo "run: $?"
		TMPDIR=. "$SELF" call http-json >/dev/full; echo "call: $?"
		md5sum -c ../sums; echo $(ls -A)`),
		`cannot write "r.json": no space left`, "Latency", "run: 3", "call: 3", "r.json: OK", "r.html: OK", "\nfiller r.html r.json\n")
}

func TestRunningOutOfPortsOrFilesIsBlamedOnTheGenerator(t *testing.T) {
	for cause, shortage := range map[string]string{"local ports": `echo 40000 40019 >/proc/sys/net/ipv4/ip_local_port_range`, "open files": "ulimit -n 60"} {
		t.Run(cause, func(t *testing.T) {
			output := newProcessShell(t).alone(`"$SELF" serve http-json --set delay=1s --listen 127.0.0.1:8000 >log 2>&1 &
				until grep -q Try log; do sleep 0.05; done
				` + shortage + `
				run() { "$SELF" run http://127.0.0.1:8000/echo -d {} --processes 1 --source-address "$@"; }
				run 127.0.0.2 -c 100 -n 100; echo "at the start: $?"
				run 127.0.0.3 -r 1000 -n 100 -t 1m -o r.json; echo "under load: $?"; cat r.json`)
			wantText(t, output, "rpclab: rpclab ran out of "+cause, "at the start: 3", "Calls had to wait, because rpclab ran out of "+cause, "under load: 0")
			wantText(t, strings.Join(strings.Fields(output), ""), `"ok":100,"failed":0`)
		})
	}
}
