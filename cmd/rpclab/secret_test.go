package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/testserver"
)

const credential = "Zq8vXw3LmT5k"

// carriers are the ways to give a credential, as keys of a scenario. URL stands for a host and a path.
var carriers = map[string]string{
	"header":          "url: URL\nheader: ['authorization: Bearer " + credential + "']",
	"odd header":      "url: URL\nheader: ['x-shop: " + credential + "']",
	"URL password":    "url: LOGIN",
	"query":           "url: URL?api_key=" + credential,
	"variable":        "url: URL\ndata: {text: '${env.SHOP_TOKEN}'}",
	"variable in URL": "url: URL?x=${env.SHOP_TOKEN}",
	"token file":      `url: URL` + "\n" + `data: {text: '{{file "token.txt"}}'}`,
	"feed in header":  "url: URL\nfeeds: {users: users.csv}\nheader: ['authorization: Bearer {{.users.c}}']",
	"feed in query":   "url: URL?token={{.users.c}}\nfeeds: {users: users.csv}",
	"feed in body":    "url: URL\nfeeds: {users: users.csv}\ndata: {password: '{{.users.c}}'}",
	"odd query":       "url: URL?code=" + credential,
	"odd variable":    "url: URL\ndata: {text: '${env.SHOP}'}",
	"odd body":        "url: URL\ndata: {text: " + credential + "}",
	"odd feed":        "url: URL\nfeeds: {users: users.csv}\ndata: {text: '{{.users.c}}'}",
	"body":            "url: URL\ndata: {password: " + credential + "}",
}

// carry writes a scenario that sends the credential to url.
func (sh *shell) carry(keys, url string) string {
	sh.env = append(sh.env, "SHOP_TOKEN="+credential, "SHOP="+credential)
	sh.write("token.txt", credential)
	sh.write("users.csv", "c\n"+credential)
	return sh.write("secret.yaml", strings.NewReplacer("URL", url, "LOGIN", strings.Replace(url, "://", "://ada:"+credential+"@", 1)).Replace(keys))
}

var basicCredential = base64.StdEncoding.EncodeToString([]byte("ada:" + credential))

func holdsCredential(text string) bool {
	return strings.Contains(text, credential[:6]) || strings.Contains(text, basicCredential)
}

// discreet checks that the credential is in no output, and that those words are.
func (in *invocation) discreet(words ...string) {
	in.Helper()
	for name, text := range map[string]string{"standard output": in.stdout.String(), "standard error": in.stderr.String(), resultFile: in.read(resultFile)} {
		if holdsCredential(text) {
			in.Errorf("%s has the credential in %s", in.args, name)
		}
	}
	wantText(in.T, in.stdout.String()+in.stderr.String(), words...)
}

func TestCredentialsThatAServerRepeatsReachNoOutput(t *testing.T) {
	t.Parallel()
	// The values come without their names, which would give them away.
	gossip := func(call testserver.Call) string {
		_, query, _ := strings.Cut(call.Path, "=")
		body := strings.ReplaceAll(call.Messages[0], "password", "")
		return fmt.Sprintln("rejected", query, strings.TrimPrefix(call.Header.Get("authorization"), "Bearer"), call.Header.Get("x-shop"), body)
	}
	for name, keys := range carriers {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			web := testserver.HTTP{Handle: func(w http.ResponseWriter, _ *http.Request, call testserver.Call) {
				w.Header().Set("x-reason", gossip(call))
				http.Error(w, gossip(call), http.StatusUnauthorized)
			}}.Start(t)
			rpc := testserver.GRPC{
				Proto: strings.Replace(testserver.Proto, "string note", "string password", 1),
				After: func(_ context.Context, call testserver.Call) error {
					return status.Error(codes.Unauthenticated, gossip(call))
				},
			}.Start(t)
			for url, server := range map[string]*testserver.Server{web.URL + "/": web, rpc.URL + testserver.Unary: rpc} {
				if server == rpc && strings.Contains(keys, "?") {
					continue
				}
				file := sh.carry(keys, url)
				sh.start("run", file, "--dry-run").exits(exitDone).discreet(server.Address)
				sh.start("run", file, "-n", "2").exits(exitFailed).discreet("rejected")
				// The response itself is as it came. The error that quotes it is not.
				_, failure, _ := strings.Cut(sh.start("call", file).exits(exitFailed).stderr.String(), "rpclab: ")
				wantEqual(t, "the credential is in "+failure, holdsCredential(failure), false)
				wantText(t, failure, "rejected")
				wantEqual(t, "the server got it", holdsCredential(gossip(server.Seen()[0])), true)
			}
		})
	}
}

func TestAVariableStaysAsWrittenInAURL(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.HTTP{}.Start(t)
	sh.env = append(sh.env, "HOOK="+server.URL+"/services/"+credential, "ID=7")
	file := sh.write("s.yaml", "url: ${env.HOOK}\npath: /orders/${env.ID}")
	sh.start("run", file, "--dry-run").exits(exitDone).discreet("${env.HOOK}/orders/${env.ID}")
	sh.start("run", file, "-n", "1").exits(exitDone).discreet("${env.HOOK}/orders/${env.ID}")
	wantEqual(t, "the path at the server", server.Seen()[0].Path, "/services/"+credential+"/orders/7")

	// As after rpclab run "$LONG_HOOK".
	hook := server.URL + "/services/" + credential + credential
	sh.env = append(sh.env, "LONG_HOOK="+hook)
	sh.start("run", hook, "-n", "1").exits(exitDone).discreet("/services/")
}

func TestAFailedBuildsLogLosesWhatItInherited(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, "STRIPE="+credential)
	file := sh.write("s.yaml", `{url: "http://127.0.0.1:1", build: [sh, -c, 'echo "cannot pay with $STRIPE"; exit 1']}`)
	sh.start("run", file).exits(exitNotMeasured).discreet("cannot pay with [redacted]")
}

func TestCredentialThatAServerIssuesIsInNoSample(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
		token := credential
		if r.URL.Path == "/long" { // so that the sample ends inside it
			token = strings.Repeat(credential, 500)
		}
		fmt.Fprintf(w, `{"user": "ada", "access_token": %q}`, token)
	}}.Start(t)
	for _, path := range []string{"/", "/long"} {
		sh.start("run", server.URL+path, "-n", "1", "--expect-field", "id").exits(exitFailed).discreet("ada", "[redacted]")
	}
}

func TestCredentialsInFlagsReachNoOutput(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.HTTP{}.Start(t)
	login := "http://ada:" + credential + "@"
	sh.start("compare", login+server.Address, server.URL+"?token="+credential, "-n", "1", "--rounds", "1", "--warmup", "0").exits(exitDone).discreet()
	sh.start("run", server.URL, "-H", "Authorization: Bearer "+credential, "-d", credential, "-n", "1", "--expect-text", "x7").exits(exitFailed).discreet()
	sh.start("run", login+unusedAddress(t)).exits(exitNotMeasured).discreet("refused")
	for _, mistake := range [][]string{
		{server.URL, "-H", "Authorization:", "Bearer", credential},
		{server.URL, "-H", "Bearer " + credential},
		{server.URL, "-u" + credential},
		{server.URL, "--token=" + credential},
		{login + "127.0.0.1:port"},
		{"htp" + strings.TrimPrefix(login, "http") + server.Address},
	} {
		sh.start(append([]string{"run"}, mistake...)...).exits(exitBadInput).discreet()
	}
}

func TestCredentialsInADyingServersLogReachNoOutput(t *testing.T) {
	t.Parallel()
	for name, keys := range carriers {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			file := sh.carry(keys+"\nstart: ['${env.SELF}', fixture, -port, '${port}']", "http://127.0.0.1:${port}/die")
			sh.start("call", file).exits(exitNotMeasured).discreet("out of luck")
			sh.start("run", file, "-n", "1").exits(exitNotMeasured).discreet("out of luck")
		})
	}
}
