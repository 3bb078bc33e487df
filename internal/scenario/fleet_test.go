package scenario

import (
	"strings"
	"testing"

	"rpclab/internal/keys"
)

func TestRemoteShardsAreRefusedWhatOnlyThisMachineReaches(t *testing.T) {
	for _, c := range []struct {
		target string
		flags  []keys.Entry
		want   string
	}{
		{"http-json", nil, "a stack"},
		{"http://orders.example", []keys.Entry{keys.Flag("via", "relay")}, "the proxy"},
		{"http://LocalHost:80", nil, "its own machine"},
		{"http://orders.localhost", nil, "its own machine"},
		{"http://127.0.0.2", nil, "its own machine"},
		{"http://[::1]", nil, "its own machine"},
		{"http://0.0.0.0", nil, "its own machine"},
		{"http://orders.example", []keys.Entry{keys.Flag("address", "unix:/run/orders")}, "its own machine"},
		{"http://localhost", []keys.Entry{keys.Flag("address", "192.0.2.1:80")}, ""},
		{"http://notlocalhost", nil, ""},
	} {
		s, err := New(Input{Protocols: Protocols, Targets: []string{c.target}, Flags: c.flags})
		if err != nil {
			t.Fatal(err)
		}
		if err := s.CheckFleet(2, false); err != nil {
			t.Errorf("%s, on this machine: %v", c.target, err)
		}
		if err := s.CheckFleet(2, true); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %v: got %v, want %q", c.target, c.flags, err, c.want)
		}
	}
}
