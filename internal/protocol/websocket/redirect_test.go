package websocket

import (
	"net/http"
	"testing"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
)

func TestARedirectedHandshakeGivesItsLocation(t *testing.T) {
	server := testserver.HTTP{Handle: func(w http.ResponseWriter, r *http.Request, _ testserver.Call) {
		http.Redirect(w, r, "/login", http.StatusFound)
	}}.Start(t)
	protocoltest.Harness{T: t, Driver: Driver}.Refused("302 Found to /login", "ws://"+server.Address, "data: hi")
}
