package shard

import (
	"reflect"
	"runtime/debug"
	"strings"
	"testing"
)

func TestWhichBuildsAShardRefuses(t *testing.T) {
	build := func(version, commit, modified, digest string, deps ...*debug.Module) *Identity {
		b := &Identity{Digest: digest}
		b.read(&debug.BuildInfo{
			Main: debug.Module{Version: version}, Deps: deps,
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: commit}, {Key: "vcs.modified", Value: modified}},
		})
		return b
	}
	quic := &debug.Module{Path: "example.com/quic", Version: "v1.0.0"}
	forked := &debug.Module{Path: quic.Path, Version: quic.Version, Replace: &debug.Module{Version: "v1.0.1"}}
	linuxOnly := &debug.Module{Path: "example.com/ebpf", Version: "v2.0.0"}
	driver := build("v1.0.0", "abc", "false", "same", quic)
	for name, c := range map[string]struct {
		shard *Identity
		want  string // in the refusal; empty for none
	}{
		"an image without a checkout, for another system": {build("(devel)", "", "", "same", quic, linuxOnly), ""},
		"the same commit, in a clone without its tag":     {build("v0.0.0-2030-abc", "abc", "false", "same", quic), ""},
		"an image of other code":                          {build("(devel)", "", "", "other", quic), "the digest other"},
		"an image with another library":                   {build("(devel)", "", "", "same", forked), "example.com/quic v1.0.1"},
		"another commit":                                  {build("v1.0.0", "def", "false", "same", quic), "the commit def"},
		"changes on the commit":                           {build("v1.0.0+dirty", "abc", "true", "same", quic), "abc with changes"},
		"another version, from a module's archive":        {build("v1.0.1", "", "", "same", quic), "the version v1.0.1"},
	} {
		err := c.shard.refuse(driver)
		if (err != nil) != (c.want != "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTheDigestSeesWhatJSONCarries(t *testing.T) {
	digest := func(v any) string {
		var text strings.Builder
		writeType(&text, reflect.TypeOf(v), map[reflect.Type]bool{})
		return text.String()
	}
	first := digest(map[string][]*struct{ A int64 }{})
	for name, c := range map[string]struct {
		value any
		same  bool
	}{
		"a field's type": {map[string][]*struct{ A float64 }{}, false},
		"a field's name": {map[string][]*struct{ B int64 }{}, false},
		"one more field": {map[string][]*struct{ A, B int64 }{}, false},
		"a field's key": {map[string][]*struct {
			A int64 `json:"b"`
		}{}, false},
		"a field that is not sent": {map[string][]*struct{ A, b int64 }{}, true},
	} {
		if same := digest(c.value) == first; same != c.same {
			t.Errorf("with %s, the digest is the same: %v", name, same)
		}
	}
}
