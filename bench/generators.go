//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// entrant is a generator, with its cheapest documented way to offer a load.
type entrant struct {
	name    string // of its program
	install string
	args    func(job) []string
	untimed bool // it sends a number of requests, however long they take
	// variant says how adjust changes the case's job, for an entrant that is compared with itself.
	variant string
	adjust  func(*job)
}

func (e entrant) with(variant string, adjust func(*job)) entrant {
	e.variant, e.adjust = variant, adjust
	return e
}

// baselineName is that of a second build of rpclab, which runs as a peer.
const baselineName = "baseline"

func (e entrant) asBaseline() entrant {
	e.name = baselineName
	return e
}

func (e entrant) label() string {
	if e.variant != "" {
		return e.name + ", " + e.variant
	}
	return e.name
}

var (
	rpclab = entrant{name: "rpclab", args: rpclabArgs}
	h2load = entrant{name: "h2load", install: "apt install nghttp2-client", args: h2loadArgs}
	wrk    = entrant{name: "wrk", install: "apt install wrk", args: wrkArgs}
	ghz    = entrant{name: "ghz", install: "go install github.com/bojand/ghz/cmd/ghz@v0.93.0", args: ghzArgs}
	vegeta = entrant{name: "vegeta", install: "go install github.com/tsenart/vegeta/v12@latest", args: vegetaArgs}
	hey    = entrant{name: "hey", install: "apt install hey", args: heyArgs}
	oha    = entrant{name: "oha", install: "cargo install oha", args: ohaArgs}
	fortio = entrant{name: "fortio", install: "go install fortio.org/fortio@latest", args: fortioArgs}

	peers = []entrant{h2load, wrk, oha, fortio, ghz, vegeta, hey, redisBenchmark, locust, aiperf}
)

func peerNames() (names []string) {
	for _, peer := range peers {
		names = append(names, peer.name)
	}
	return names
}

// job is one run of one generator, in a folder that holds the job's files.
type job struct {
	load
	address  string
	duration time.Duration
	// onTerminal gives rpclab one, for its live view.
	onTerminal bool
	// closesItself has rpclab end each connection, where it would ask the server to.
	closesItself bool
	env          []string
	// scenario is a file's text, which tells rpclab what to send.
	scenario string
	mayFail  bool // the server fails some of its calls
}

const (
	resultFile  = "result.json"
	contentType = "text/plain"
	// pacedWorkers bounds the calls in flight for peers that need a bound at a rate.
	pacedWorkers = 100
	// streamLength is in messages. Opening a stream is then a small part of their cost.
	streamLength = 1000
)

func textOf(size int) string { return strings.Repeat("hello", size/len("hello")+1)[:size] }

// files returns the same request in each generator's form, by file name.
func (j job) files() map[string]string {
	if j.scenario != "" {
		files := featureFiles()
		files["scenario.yaml"] = j.scenario
		files["echo.proto"] = echoSchema
		return files
	}
	text := textOf(j.size)
	message := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), text)
	body := fmt.Sprintf(`{"text": %q}`, text)
	var feed strings.Builder
	switch {
	case j.checked:
		body = fmt.Sprintf(`{"text": "{{randomString %d}}", "number": "{{counter}}", "state": "ok"}`, j.size)
	case j.templated:
		body = fmt.Sprintf(`{"text": "{{randomString %d}}", "number": "{{counter}}"}`, j.size)
	case j.feedRows > 0:
		body = `{"text": "{{.rows.text}}"}`
		feed.WriteString("id,text,email\n")
		for row := range j.feedRows {
			fmt.Fprintf(&feed, "%07d,%s,user%07[1]d@example.com\n", row, text)
		}
	}
	return map[string]string{
		"users.yaml":    j.usersScenario(),
		"locustfile.py": locustfile,
		"echo.proto":    echoSchema,
		"body.txt":      text,
		"body.json":     body,
		"rows.csv":      feed.String(),
		"ghz.json":      strings.Replace(body, "counter", ".RequestNumber", 1),
		"h2load.grpc":   string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))) + string(message),
		"ghz.bin":       string(protowire.AppendBytes(nil, message)),
		"wrk.lua":       j.wrkScript(),
		"vegeta.txt":    fmt.Sprintf("POST %s\nContent-Type: %s\n@body.txt\n", j.url("http"), contentType),
	}
}

// url takes the scheme for clear text.
func (j job) url(scheme string) string {
	if j.protocol.isTLS() {
		scheme += "s"
	}
	if j.path != "" {
		return scheme + "://" + j.address + j.path
	}
	if j.streamed {
		return scheme + "://" + j.address + "/" + streamMethod
	}
	return scheme + "://" + j.address + "/" + echoMethod
}

func (j job) seconds() int { return int(j.duration.Seconds()) }

// words formats arguments, none of which may hold a space.
func words(format string, values ...any) []string {
	return strings.Fields(fmt.Sprintf(format, values...))
}

// No generator verifies the server's certificate, since h2load cannot.

func rpclabArgs(j job) []string {
	var args []string
	switch {
	case j.scenario != "":
		args = words("run scenario.yaml")
	case j.protocol == redis:
		args = rpclabRedisArgs(j)
	case j.users:
		args = words("run users.yaml")
	case j.protocol.isGRPC():
		args = words("run %s --proto echo.proto -D body.json --connections %d", j.url("grpc"), j.connections)
	default:
		args = rpclabHTTPArgs(j)
	}
	if j.protocol.isTLS() {
		args = append(args, "--skip-verify")
	}
	if j.checked {
		args = append(args, words("--expect-field state=ok")...)
	}
	args = append(args, words("-z %ds -o %s", j.seconds(), resultFile)...)
	if j.streamed {
		args = append(args, words("--messages %d", streamLength)...)
	}
	if j.feedRows > 0 { // one call, so that loading is all there is to measure
		args = append(args, words("--feed rows=rows.csv -n 1")...)
	}
	if j.rate > 0 {
		return append(args, words("-r %d", j.rate)...)
	}
	return append(args, words("-c %d", j.inFlight)...)
}

func rpclabHTTPArgs(j job) []string {
	args := words("run %s", j.url("http"))
	if j.path != downloadPath {
		args = append(args, "-D", "body.txt", "-H", "Content-Type: "+contentType)
	}
	switch j.protocol {
	case h2c:
		args = append(args, words("--http 2 --connections %d", j.connections)...)
	case httpResumed:
		args = append(args, "--resume-tls")
	}
	if j.closesItself {
		return append(args, words("--max-connection-calls 1")...)
	}
	if j.reconnects {
		return append(args, "-H", "Connection: close")
	}
	return args
}

// h2loadArgs sends gRPC as ready-made frames. Its -m and --rps are per connection.
func h2loadArgs(j job) []string {
	args := words("%s -t 1 -D %d -c %d", j.url("http"), j.seconds(), j.connections)
	if j.protocol.isGRPC() {
		args = append(args, "-d", "h2load.grpc", "-H", "content-type: application/grpc", "-H", "te: trailers")
	} else {
		args = append(args, "-d", "body.txt", "-H", "content-type: "+contentType)
	}
	if j.rate > 0 {
		return append(args, words("--rps %d -m %d", j.rate/j.connections, pacedWorkers/j.connections)...)
	}
	return append(args, words("-m %d", j.inFlight/j.connections)...)
}

func wrkArgs(j job) []string {
	return words("-t 1 -d %ds -c %d -s wrk.lua %s", j.seconds(), j.inFlight, j.url("http"))
}

// wrkScript has no request function, so wrk builds the request once and never enters Lua again.
func (j job) wrkScript() string {
	script := ""
	if j.path != downloadPath {
		script = fmt.Sprintf("wrk.method = 'POST'\nwrk.body = %q\nwrk.headers['Content-Type'] = %q\n", textOf(j.size), contentType)
	}
	if j.reconnects {
		script += "wrk.headers['Connection'] = 'close'\n"
	}
	return script
}

// ohaArgs turns the display off, with which oha takes its faster path.
func ohaArgs(j job) []string {
	args := words("%s --no-tui --worker-threads 1 --disable-compression --insecure -z %ds", j.url("http"), j.seconds())
	if j.path != downloadPath {
		args = append(args, words("-m POST -D body.txt -T %s", contentType)...)
	}
	if j.reconnects {
		args = append(args, "--disable-keepalive")
	}
	switch {
	case j.protocol == h2c:
		return append(args, words("--http2 -c %d -p %d", j.connections, j.inFlight/j.connections)...)
	case j.rate > 0:
		return append(args, words("-c %d -q %d", pacedWorkers, j.rate)...)
	}
	return append(args, words("-c %d", j.inFlight)...)
}

// fortioArgs leaves fortio its own fast client. At a rate, -uniform spreads its workers over their period.
func fortioArgs(j job) []string {
	args := words("load -quiet -gomaxprocs 1 -t %ds -qps %d -payload-file body.txt -content-type %s -keepalive=%t",
		j.seconds(), j.rate, contentType, !j.reconnects)
	if j.rate > 0 {
		return append(args, words("-c %d -uniform %s", pacedWorkers, j.url("http"))...)
	}
	return append(args, words("-c %d %s", j.inFlight, j.url("http"))...)
}

// ghzArgs gives a constant message in binary, which spares ghz a template and JSON on every call.
// They suit version 0.93; later ones need further flags to turn templates off.
func ghzArgs(j job) []string {
	security := "--insecure"
	if j.protocol == grpcTLS {
		security = "--skipTLS"
	}
	data := "-B ghz.bin"
	if j.templated {
		data = "-D ghz.json"
	}
	args := words("%s %s --proto echo.proto --call %s %s --cpus 1 -z %ds --duration-stop wait --connections %d",
		j.address, security, echoMethod, data, j.seconds(), j.connections)
	if j.rate > 0 {
		return append(args, words("--rps %d -c %d", j.rate, pacedWorkers)...)
	}
	return append(args, words("-c %d", j.inFlight)...)
}

// vegetaArgs keeps no response and makes no report, which is a second command.
func vegetaArgs(j job) []string {
	args := words("attack -targets vegeta.txt -duration %ds -max-body 0 -output /dev/null -rate %d", j.seconds(), j.rate)
	if j.rate > 0 {
		return args
	}
	return append(args, words("-workers %d -max-workers %[1]d", j.inFlight)...)
}

// heyArgs divides a rate, since -q is per worker.
func heyArgs(j job) []string {
	workers := words("-c %d", j.inFlight)
	if j.rate > 0 {
		workers = words("-c %d -q %d", pacedWorkers, j.rate/pacedWorkers)
	}
	return append(workers, words("-cpus 1 -z %ds -m POST -D body.txt -T %s -disable-compression %s", j.seconds(), contentType,
		j.url("http"))...)
}
