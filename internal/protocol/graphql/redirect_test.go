package graphql

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
)

func TestPersistedQueriesThroughARedirectAndInBrotli(t *testing.T) {
	p := &persisting{forgets: true, known: map[string]string{}, missed: map[string]int{}, ran: map[string]int{}}
	_, address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/graphql" {
			http.Redirect(w, r, "/moved?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
			return
		}
		plain := httptest.NewRecorder()
		p.serve(plain, r)
		w.Header().Set("Content-Encoding", "br")
		_, _ = w.Write(testserver.Compress("br", plain.Body.Bytes()))
	})
	b := protocoltest.Harness{T: t, Driver: Driver}
	for _, method := range []string{"method: POST", "method: GET"} {
		trial := b.Run(statuses{"200": 6}, address, echo, method, "persisted: true", "follow-redirects: true", `data: {text: "n{{counter}}"}`, "requests: 6")
		if trial.Requests.Resent != 6 {
			t.Errorf("%s: %+v", method, trial.Requests)
		}
	}
}
