package grpc

import (
	"net/http"
	"testing"

	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/protocoltest"
)

func TestRedirectsOfWebAndConnect(t *testing.T) {
	moved, _ := serve(t, nil, numbers())
	url, _ := serve(t, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, moved+"/api"+r.URL.Path, http.StatusPermanentRedirect)
	}))
	schema := "proto: " + protocoltest.File(t, "numbers.proto", numbersProto)
	for scheme, d := range map[string]driver.Driver{"grpc-web+": WebDriver, "connect+": ConnectDriver} {
		b := protocoltest.Harness{T: t, Driver: d}
		service := scheme + url + "/test.Numbers/"
		b.Refused("it redirects to "+moved+"/api/test.Numbers/Same", service+"Same", schema, "data: 7")
		for _, version := range []string{"http: 1.1", "http: 2"} {
			b.Call(`"7"`, service+"Same", schema, "data: 7", "follow-redirects: true", version)
			b.Call("\"1\"\n\"2\"", service+"Count", schema, "data: 2", "follow-redirects: true", version)
		}
		b.Run(statuses{"OK": 2, "NOT_FOUND": 2}, service+"Same", schema, "data: [7, -5]", "follow-redirects: true", "requests: 4", "concurrency: 1")
	}
}
