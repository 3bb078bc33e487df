package hostport

import "testing"

func TestOfURL(t *testing.T) {
	for text, want := range map[string]string{
		"http://localhost/debug/pprof": "localhost:80",
		"https://[::1]/metrics":        "[::1]:443",
		"http://u:p@127.0.0.1:9":       "127.0.0.1:9",
		"":                             "",
		"http://[":                     "",
	} {
		if got := OfURL(text); got != want {
			t.Errorf("OfURL(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestIsOwnMachine(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.2:1": true, "[::ffff:127.0.0.1]:1": true, "0.0.0.0:1": true, "unix:/run/a": true, "LocalHost.:1": true,
		"a.localhost:1": true,
		"192.0.2.1:1":   false, "notlocalhost:1": false, "localhost.example:1": false, "": false,
	} {
		if got := IsOwnMachine(address); got != want {
			t.Errorf("IsOwnMachine(%q) = %v", address, got)
		}
	}
}
