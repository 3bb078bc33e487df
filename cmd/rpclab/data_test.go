package main

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/testserver"
	"rpclab/result"
)

func TestTemplatesFollowTheSeed(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		sent := func(seed, concurrency string) []string {
			server := tr.serve(sh, behaviour{})
			sh.run(server.with("-n", "20", "-c", concurrency, "--seed", seed, "-d", `{"id":{{counter}},"text":"{{uuid}}"}`)...)
			return slices.Compact(slices.Sorted(slices.Values(bodies(server.Server))))
		}
		first := sent("7", "1")
		wantEqual(sh.T, "distinct bodies", len(first), 20)
		wantEqual(sh.T, "bodies with the same seed", sent("7", "8"), first)
		wantEqual(sh.T, "another seed gives the same", slices.Equal(sent("8", "1"), first), false)
	})
}

func TestFeedValueStaysTextWhereItLands(t *testing.T) {
	overEach(t, newShell, []transport{overHTTP1, overHTTP2}, func(sh *shell, tr transport) {
		server := tr.serve(sh, behaviour{})
		server.target[0] += "{{.f.x}}?q={{.f.x}}"
		feed := sh.write("f.csv", "\ufeffX;n\r\n\"a\"\"b/c\nd\";007\r\n")
		sh.run(server.with("-n", "1", "--feed", "f="+feed, "-H", "cell: {{.f.x}}", "-d", `{"x": "{{.f.x}}", "n": {{.f.n}}}`)...)
		call := server.Seen()[0]
		wantEqual(sh.T, "path", call.Path, "/a%22b%2Fc%0Ad?q=a%22b%2Fc%0Ad")
		wantEqual(sh.T, "header", call.Header.Get("cell"), `a"b/c d`)
		wantEqual(sh.T, "body", call.Messages[0], `{"x": "a\"b/c\u000Ad", "n": "007"}`)
		wantEqual(sh.T, "method and type", call.Method+" "+call.Header.Get("content-type"), "POST application/json")
	})
}

func TestSequentialFeedWraps(t *testing.T) {
	sh := newShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	sh.run(server.with("-n", "4", "-c", "1", "--feed", "f="+sh.write("f.csv", "id\n1\n2\n3\n"), "-d", "id {{.f.id}}")...)
	wantEqual(t, "bodies", bodies(server.Server), "[id 1 id 2 id 3 id 1]")
}

func TestFeedUsedOnceEndsTheLoad(t *testing.T) {
	overEach(t, newShell, clearText, func(sh *shell, tr transport) {
		rows := "id\n"
		for i := range 40 {
			rows += fmt.Sprintln(i)
		}
		for _, load := range [][]string{{"-c", "7"}, {"-r", "1000"}} {
			server := tr.serve(sh, behaviour{})
			trial := sh.run(append(server.with("-z", "1h", "--feed", "f="+sh.write("f.csv", rows)+",once", "-d", `{"id":{{.f.id}}}`), load...)...)
			wantSuccesses(sh.T, trial.Requests, 40)
			wantEqual(sh.T, "calls at the server", server.Calls(), 40)
			wantEqual(sh.T, "distinct bodies", len(slices.Compact(slices.Sorted(slices.Values(bodies(server.Server))))), 40)
			wantWarning(sh.T, trial, result.FeedExhausted, `"f"`)
		}
	})
}

func TestFeedThatTheWarmUpUsesUp(t *testing.T) {
	sh := newShell(t)
	flags := []string{"--warmup", "1h", "--feed", "f=" + sh.write("f.csv", "id\n1\n2\n") + ",once", "-d", "id {{.f.id}}"}
	sh.refused(exitBadInput, overHTTP1.serve(sh, behaviour{}).command("run", flags...), "warm-up", `"f"`)
}

func TestRowThatDoesNotFitIsUnsent(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, behaviour{})
	trial := sh.run(server.with("-n", "6", "-c", "1", "--feed", "f="+sh.write("f.csv", "id\n1\n2\nthree\n"), "-d", `{"id":{{.f.id}}}`)...)
	wantEqual(t, "requests", trial.Requests, result.Requests{Sent: 4, OK: 4, Unsent: 2})
	wantEqual(t, "calls at the server", server.Calls(), 4)
	wantText(t, fmt.Sprint(trial.Errors), "id")
}

func TestBinaryBodyWithBracesIsSentUnchanged(t *testing.T) {
	sh := newShell(t)
	web := overHTTP1.serve(sh, behaviour{})
	rpc := overGRPC.serve(sh, behaviour{})
	const body = "\xff\x00{{uuid}}{{"
	for _, flag := range []string{"-D", "--binary-file"} {
		sh.run(web.with("-n", "1", flag, sh.write("body.bin", body))...)
		wantEqual(t, flag, lastBody(web.Server), body)
	}
	sh.run(rpc.with("-n", "1", "--binary-file", sh.write("message.bin", "\x12\x05{{x}}"))...)
	wantEqual(t, "message", lastBody(rpc.Server), `{"text":"{{x}}"}`)
}

func TestDataFromStandardInput(t *testing.T) {
	sh := newShell(t)
	server := overGRPC.serve(sh, behaviour{})
	sh.stdin = "\ufeff{\"text\": \"piped\"}\r\n"
	sh.start(server.command("run", "-D", "-", "-n", "1", "--rounds", "2")...).exits(exitDone)
	wantEqual(t, "messages", bodies(server.Server), `[{"text":"piped"} {"text":"piped"}]`)
}

func TestTokenIsReadAgain(t *testing.T) {
	sh := newProcessShell(t)
	sh.write("token.txt", "first-one\n")
	sh.write("renewed.txt", "second-one\n")
	server := overGRPC.serve(sh, behaviour{handle: func(context.Context, testserver.Call) error {
		_ = os.Rename(filepath.Join(sh.dir, "renewed.txt"), filepath.Join(sh.dir, "token.txt"))
		return nil
	}})
	sh.start(server.command("run", "-r", "10", "-z", "1h", "-H", `authorization: Bearer {{file "token.txt"}}`)...)
	eventually(t, "the new token arrives", func() bool {
		return slices.ContainsFunc(server.Seen(), func(c testserver.Call) bool { return c.Header.Get("authorization") == "Bearer second-one" })
	})
	wantEqual(t, "the first token", server.Seen()[0].Header.Get("authorization"), "Bearer first-one")
}

func TestHTTPGzipBothWays(t *testing.T) {
	overEach(t, newShell, []transport{overHTTP1, overHTTP2}, func(sh *shell, tr transport) {
		server := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
			plain, err := gzip.NewReader(r.Body)
			if err != nil || r.Header.Get("content-encoding") != "gzip" || r.Header.Get("accept-encoding") != "gzip" {
				w.WriteHeader(http.StatusUnsupportedMediaType)
				return
			}
			w.Header().Set("content-encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = io.Copy(packed, plain)
			_ = packed.Close()
		}}.Start(sh)
		for _, data := range []string{`{"n": 1}`, `{"n": {{randomInt 1 2}}}`} {
			trial := sh.run(server.URL, "--http", strings.TrimPrefix(tr.name, "HTTP/"), "--gzip", "-d", data, "--expect-field", "n=1", "-n", "5")
			wantSuccesses(sh.T, trial.Requests, 5)
		}
	})
}
