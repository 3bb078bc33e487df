package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

// long is a load that would outlast any test, so a command that ends has not waited for it.
var long = []string{"-r", "50", "-z", "1h"}

func TestBadInputIsOneLine(t *testing.T) {
	t.Parallel()
	certificates := testserver.NewCertificates(t)
	rpc, web := testserver.GRPC{}.Start(t), testserver.HTTP{}.Start(t)
	secureRPC := testserver.GRPC{TLS: certificates.Server}.Start(t)
	secureWeb := testserver.HTTP{TLS: certificates.Server}.Start(t)
	mutualRPC := testserver.GRPC{TLS: certificates.Mutual}.Start(t)
	mutualWeb := testserver.HTTP{TLS: certificates.Mutual}.Start(t)
	onlyHTTP1 := func(s *http.Server) { s.Protocols.SetHTTP2(false); s.Protocols.SetUnencryptedHTTP2(false) }
	old := testserver.HTTP{Configure: onlyHTTP1}.Start(t)
	secureOld := testserver.HTTP{Configure: onlyHTTP1, TLS: certificates.Server}.Start(t)
	nobody := unusedAddress(t)
	const unary = testserver.Unary
	trusting := func(args ...string) []string { return append(args, "--cacert", certificates.CACert) }

	for _, c := range []struct {
		name   string
		args   []string
		status int
		words  []string
	}{
		{"unknown method", []string{rpc.URL + "/test.Echo/Unry"}, 2, []string{"Unry", "test.Echo/Unary", "test.Echo/Chat"}},
		{"unknown field", []string{rpc.URL + unary, "-d", `{"txet": ""}`}, 2, []string{`txet`, `"text"`}},
		{"timestamp as an object", []string{rpc.URL + unary, "-d", `{"time": {"seconds": 5}}`}, 2, []string{"time", "RFC 3339", "T00:00:00Z"}},
		{"plain text in a bytes field", []string{rpc.URL + unary, "-d", `{"blob": "hello there!"}`}, 2, []string{"blob", "base64"}},
		{"broken JSON", []string{rpc.URL + unary, "-d", `{"id": }`}, 2, []string{"JSON"}},
		{"bad message in a list", []string{rpc.URL + testserver.Chat, "-d", `[{}, {"id": "x"}]`}, 2, []string{"message 2", "id"}},
		{"unknown template function", []string{rpc.URL + unary, "-d", `{"id": {{countr}}}`}, 2, []string{"countr", "counter"}},
		{"stream flag on a unary call", []string{rpc.URL + unary, "--hold", "1s"}, 2, []string{"is unary"}},
		{"unknown gRPC status", []string{rpc.URL + unary, "--expect-status", "NOT_FUND"}, 2, []string{"NOT_FOUND"}},
		{"binary metadata that is not base64", []string{rpc.URL + unary, "-H", "x-bin: a b"}, 2, []string{"x-bin", "base64"}},
		{"unknown HTTP status", []string{web.URL, "--expect-status", "OK"}, 2, []string{"404 or 2xx"}},
		{"bad Host", []string{web.URL, "-H", "Host: {{uuid}}"}, 2, []string{"Host"}},
		{"missing data file", []string{web.URL, "-D", "gone.json"}, 2, []string{"gone.json"}},
		{"missing feed", []string{web.URL, "--feed", "ids=gone.csv"}, 2, []string{"gone.csv"}},
		{"missing certificate", []string{secureWeb.URL, "--cacert", "gone.pem"}, 2, []string{"gone.pem"}},

		{"gRPC refused", []string{"grpc://" + nobody + unary}, 3, []string{"refused", nobody}},
		{"HTTP refused", []string{"http://" + nobody}, 3, []string{"refused", nobody}},
		{"gRPC with TLS to a plain port", []string{"grpcs://" + rpc.Address + unary}, 3, []string{"not speak TLS", "grpc://"}},
		{"HTTP with TLS to a plain port", []string{"https://" + web.Address}, 3, []string{"not speak TLS", "http://"}},
		{"plain gRPC to a TLS port", []string{"grpc://" + secureRPC.Address + unary}, 3, []string{"speaks TLS", "grpcs://"}},
		{"plain HTTP1 to a TLS port", []string{"http://" + secureWeb.Address}, 3, []string{"speaks TLS", "https://"}},
		{"plain HTTP2 to a TLS port", []string{"http://" + secureWeb.Address, "--http", "2"}, 3, []string{"speaks TLS", "https://"}},
		{"gRPC with an unknown authority", []string{secureRPC.URL + unary}, 3, []string{"--cacert"}},
		{"HTTP with an unknown authority", []string{secureWeb.URL}, 3, []string{"--cacert"}},
		{"certificate for another name", trusting(secureWeb.URL, "--server-name", "other.test"), 3, []string{"wrong certificate"}},
		{"gRPC without a client certificate", trusting(mutualRPC.URL + unary), 3, []string{"--cert"}},
		{"HTTP1 without a client certificate", trusting(mutualWeb.URL), 3, []string{"--cert"}},
		{"HTTP2 without a client certificate", trusting(mutualWeb.URL, "--http", "2"), 3, []string{"--cert"}},
		{"HTTP2 to a server with only HTTP1", []string{old.URL, "--http", "2"}, 3, []string{"HTTP/2"}},
		{"HTTP2 to a TLS server with only HTTP1", trusting(secureOld.URL, "--http", "2"), 3, []string{"HTTP/2"}},
		{"gRPC to a server with only HTTP1", []string{"grpc://" + old.Address + unary}, 3, []string{"HTTP/1.1"}},
		{"HTTP1 to a gRPC port", []string{"http://" + rpc.Address}, 3, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			sh := newProcessShell(t)
			schemas := [][]string{nil}
			if strings.HasPrefix(c.args[0], "grpc") {
				schemas = append(schemas, []string{"--proto", sh.write("echo.proto", testserver.Proto)})
			}
			for _, schema := range schemas {
				sh.refused(c.status, slices.Concat([]string{"run"}, c.args, schema, long), c.words...)
			}
		})
	}
	t.Cleanup(func() { wantEqual(t, "calls at the gRPC server", rpc.Calls(), 0) })
}

func TestReflectionTurnedOff(t *testing.T) {
	sh := newShell(t)
	server := testserver.GRPC{NoReflection: true}.Start(t)
	sh.refused(exitBadInput, []string{"run", server.URL + testserver.Unary}, "--proto")
	sh.refused(exitBadInput, []string{"call", server.URL}, "--proto")
	wantSuccesses(t, sh.run(server.URL+testserver.Unary, "--proto", sh.write("echo.proto", testserver.Proto), "-n", "3").Requests, 3)
}

func TestMethodThatOnlyTheProtoHas(t *testing.T) {
	sh := newShell(t)
	args := []string{testserver.GRPC{}.Start(t).URL + "/test.Echo/Newer", "--proto", sh.write("echo.proto", strings.Replace(testserver.Proto, "rpc Unary", "rpc Newer", 1))}
	sh.refused(exitBadInput, slices.Concat([]string{"run"}, args, long), "UNIMPLEMENTED", "Newer")
	sh.refused(exitBadInput, slices.Concat([]string{"run"}, args, []string{"-r", "50", "--warmup", "1h"}), "UNIMPLEMENTED", "Newer")
}

func TestGRPCToAWebServer(t *testing.T) {
	sh := newShell(t)
	url := "grpc://" + testserver.HTTP{}.Start(t).Address + testserver.Unary
	sh.refused(exitNotMeasured, append([]string{"run", url, "--proto", sh.write("echo.proto", testserver.Proto)}, long...), "not gRPC")
}

func TestUsageErrors(t *testing.T) {
	t.Parallel()
	server := testserver.HTTP{}.Start(t)
	url := server.URL
	for name, c := range map[string]struct{ args, words []string }{
		"unknown command":        {[]string{"rnu"}, []string{"rnu", "run"}},
		"unknown flag":           {[]string{"run", url, "--concurency", "5"}, []string{"--concurency", "concurrency"}},
		"no target":              {[]string{"run"}, []string{"give a target"}},
		"two targets":            {[]string{"run", url, url}, []string{"compare"}},
		"no scheme":              {[]string{"run", server.Address}, []string{"http://"}},
		"unknown stack":          {[]string{"run", "http-jsn"}, []string{"http-json"}},
		"unknown stack to serve": {[]string{"serve", "http-jsn"}, []string{"http-json"}},
		"unknown list":           {[]string{"list", "stack"}, []string{"stacks"}},
		"duration without unit":  {[]string{"run", url, "-z", "10"}, []string{"--duration"}},
		"rate and concurrency":   {[]string{"run", url, "-r", "5", "-c", "5"}, []string{"rate", "concurrency"}},
		"bad threshold":          {[]string{"run", url, "--threshold", "p99"}, []string{"p99<20ms"}},
		"missing output folder":  {[]string{"run", url, "-o", "gone/result.json"}, []string{"gone"}},
		"output is a folder":     {[]string{"run", url, "-o", "."}, []string{"cannot write"}},
		"unknown output format":  {[]string{"run", url, "-o", "result.xyz"}, []string{".json"}},
	} {
		t.Run(name, func(t *testing.T) { newProcessShell(t).refused(exitBadInput, c.args, c.words...) })
	}
	t.Cleanup(func() { wantEqual(t, "connections to the server", server.Connections(), 0) })
}

func TestScenarioErrorNamesFileLineAndNearestKey(t *testing.T) {
	sh := newShell(t)
	sh.refused(exitBadInput, []string{"run", sh.write("shop.yaml", "stack: http-json\nduraton: 3s\n")}, "shop.yaml:2", "duraton", "duration")
}

func TestUnknownNameIsOneLine(t *testing.T) {
	sh := newShell(t)
	sh.serveDNS(func() byte { return 0 })
	sh.refused(exitNotMeasured, []string{"run", "http://shop.test"}, "cannot resolve shop.test")
}

func TestFaultInTheLastTargetShowsBeforeAnyLoad(t *testing.T) {
	sh := newShell(t)
	server := testserver.HTTP{}.Start(t)
	nobody := "http://" + unusedAddress(t)
	sh.refused(exitNotMeasured, slices.Concat([]string{"compare", server.URL, nobody}, long), nobody, "refused")
	wantEqual(t, "calls at the server", server.Calls(), 0)
}
