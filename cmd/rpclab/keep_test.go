package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

const (
	olderTestReport = `<testsuites><testsuite name="older" tests="1"/></testsuites>`
	watchesServers  = runtime.GOOS == "linux"
)

func TestNoOutputReplacesAnInput(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.HTTP{}.Start(t)
	sh.write("sub/body.json", "{}")
	if err := os.Symlink("sub/body.json", filepath.Join(sh.dir, "link.json")); err != nil {
		t.Skip(err)
	}
	for output, args := range map[string][]string{
		sh.write("s.json", `{"url": %q}`, server.URL): {"s.json"},
		sh.write("ids.csv", "id\n1"):                  {server.URL + "/{{.u.id}}", "--feed", "u=./ids.csv"},
		sh.write("token.txt", "abcdefgh"):             {server.URL, "-H", `authorization: {{file "token.txt"}}`},
		sh.write("soap.xml", olderTestReport):         {server.URL, "--binary-file", "soap.xml"},
		sh.write("query.txt", "{a}"):                  {"graphql+" + server.URL, "--query-file", "query.txt"},
		sh.write("ca.txt", "pem"):                     {"https://" + server.Address, "--cacert", "ca.txt"},
		"link.json":                                   {sh.write("sub/s.yaml", "{url: %q, data-file: body.json}", server.URL)},
		sh.write("app.json", "{}"):                    {sh.write("start.yaml", "{url: %q, start: [app, --config=app.json]}", server.URL)},
		sh.write("seed.csv", "a"):                     {sh.write("seed.yaml", `{url: %q, before-trial: [sh, -c, 'load <seed.csv']}`, server.URL)},
		"later.txt":                                   {sh.write("later.yaml", `{url: %q, before-trial: [login], data: '{{file "later.txt"}}'}`, server.URL)},
	} {
		before := sh.read(output)
		sh.refused(exitBadInput, append([]string{"run", "-n", "1", "-o", output}, args...), output, "reads that file")
		wantEqual(t, output, sh.read(output), before)
	}
	wantEqual(t, "calls at the server", server.Calls(), 0)
}

func TestAnOlderTestReportDoesNotOutlastAFailure(t *testing.T) {
	sh := newShell(t)
	nowhere := "http://" + unusedAddress(t)
	for cause, c := range map[string]struct {
		status int
		args   []string
	}{
		"refused":      {exitNotMeasured, []string{"run", nowhere}},
		"no such key":  {exitBadInput, []string{"run", sh.write("bad.yaml", "rat: 1")}},
		"--bogus":      {exitBadInput, []string{"run", nowhere, "--bogus"}},
		"missing.json": {exitBadInput, []string{"diff", "missing.json", "missing.json"}},
	} {
		sh.write("junit.xml", olderTestReport)
		sh.write(resultFile, "earlier")
		sh.start(append(c.args, "-o", "junit.xml", "-o", resultFile)...).exits(c.status)
		wantText(t, sh.read("junit.xml"), "<error", cause)
		wantEqual(t, "the result", sh.read(resultFile), "earlier")
	}
	sh.write("junit.xml", olderTestReport)
	own := sh.write("own.yaml", "url: ${env.NOT_SET}\noutput: junit.xml")
	(&app{stdout: io.Discard, stderr: io.Discard}).run(t.Context(), []string{"run", filepath.Join(sh.dir, own)})
	wantText(t, sh.read("junit.xml"), "<error")

	sh.write("junit.xml", olderTestReport)
	sh.start("run", nowhere, "--dry-run", "-o", "junit.xml").exits(exitDone)
	wantEqual(t, "after a dry run", sh.read("junit.xml"), olderTestReport)
}

func TestResumeRefusesAnotherMeasurement(t *testing.T) {
	sh := newProcessShell(t)
	one, other := testserver.HTTP{}.Start(t), testserver.HTTP{}.Start(t)
	file := sh.write("s.yaml", `
url: ${env.BASE}/{{.u.id}}?region=${env.REGION}
header: {x-tenant: '${env.TENANT}', authorization: 'Bearer ${env.TOKEN}'}
feeds: {u: u.csv}
data-file: body.txt
requests: 1
rounds: 2`)
	usual := slices.Concat(sh.env, []string{"BASE=" + one.URL, "REGION=north", "TENANT=a", "TOKEN=first-token"})
	reset := func() {
		sh.env = slices.Clone(usual)
		sh.write("u.csv", "id\n1")
		sh.write("body.txt", "abc")
	}
	reset()
	r := sh.start("run", file).exits(exitDone).result()
	r.Trials, r.Complete = r.Trials[:1], false
	killed, _ := json.Marshal(r)
	for change, status := range map[string]int{
		"BASE=" + other.URL: exitBadInput, "REGION=south": exitBadInput, "TENANT=b": exitBadInput, "u.csv=id\n2": exitBadInput, "body.txt=abd": exitBadInput,
		"TOKEN=renewed-token": exitDone, "u.csv=id\r\n\r\n1\r\n": exitDone,
	} {
		reset()
		if name, content, _ := strings.Cut(change, "="); strings.Contains(name, ".") {
			sh.write(name, content)
		} else {
			sh.env = append(sh.env, change)
		}
		sh.write(resultFile, string(killed))
		in := sh.start("run", file, "--resume", "-o", resultFile).exits(status)
		wantText(t, in.stderr.String(), map[int]string{exitBadInput: "cannot resume", exitDone: "resuming after 1 trial"}[status])
	}
	wantEqual(t, "calls at the other server", other.Calls(), 0)
}

func TestAFeedThatNoTemplateNamesIsRefused(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{}.Start(t)
	load := []string{"run", server.URL, "-n", "1", "--feed", "user-ids=" + sh.write("ids.csv", "id\n1")}
	sh.refused(exitBadInput, append(load, "-d", "{{.user_ids_2.id}}", "--feed", "user-ids-2=ids.csv"), "--feed", "no effect")
	sh.start(append(load, "-d", "{{.UserIDs.id}}")...).exits(exitDone)
}

func TestAnEmptyJSONBodyIsRefused(t *testing.T) {
	sh := newShell(t)
	sh.refused(exitBadInput, []string{"run", "http://" + unusedAddress(t), "-D", sh.write("order.json", " \n")}, "order.json is empty")
	for _, data := range [][]string{{"-d", ""}, {"-D", "-"}} {
		sh.refused(exitBadInput, append([]string{"call", "http://" + unusedAddress(t), "-H", "Content-Type: application/json"}, data...), "it is empty")
	}
}
