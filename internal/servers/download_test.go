package servers

import (
	"net/http"
	"strings"
	"testing"

	"rpclab/internal/catalog/api"
)

func TestADownloadHasTheSizeAskedFor(t *testing.T) {
	s := stack("fasthttp-json")
	r := must(s.Request(startStack(t, s), api.CallDownload, 100_000, 1))
	if response, body := exchange(t, r, nil); response.StatusCode != http.StatusOK || len(body) != 100_000 {
		t.Errorf("%s, with %d bytes", response.Status, len(body))
	}
	path, _, _ := strings.Cut(r.URL, "?")
	for _, query := range []string{"", "?size=-1", "?size=1KB", "?size=16777217"} {
		r.URL = path + query
		if response, _ := exchange(t, r, nil); response.StatusCode != http.StatusBadRequest {
			t.Errorf("%q: %s", query, response.Status)
		}
	}
}
