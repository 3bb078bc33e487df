package fleet

import (
	"encoding/json"
	"strings"
	"testing"

	"rpclab/internal"
	"rpclab/internal/engine/pace"
	"rpclab/internal/scenario"
)

func TestAShardOfAnotherBuildRefuses(t *testing.T) {
	same, other := internal.SourceDigest(), strings.Repeat("0", 64)
	for name, c := range map[string]struct {
		version string // the shard's
		hello   hello
		refused bool
	}{
		"an image without a version, of the same source": {Unversioned, hello{Version: "v1.0.0", Source: same}, false},
		"an image without a version, of another":         {Unversioned, hello{Version: "v1.0.0", Source: other}, true},
		"neither has a version":                          {Unversioned, hello{Version: Unversioned, Source: other}, true},
		"changes on one commit":                          {"v1.0.0+dirty", hello{Version: "v1.0.0+dirty", Source: other}, true},
		"another version":                                {"v1.0.1", hello{Version: "v1.0.0", Source: same}, true},
	} {
		server := &Server{Version: c.version, Open: func(scenario.Input, pace.Share) (Handler, error) { return nil, nil }}
		c.hello.Revision = revision
		body, _ := json.Marshal(c.hello)
		if err := server.greet(body); (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "another build") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
