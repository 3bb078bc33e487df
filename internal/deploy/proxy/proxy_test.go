package proxy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTextOfTheUsersReachesNoConfiguration(t *testing.T) {
	const odd = "a;\nmarker b"
	for _, p := range Programs {
		for _, route := range []Route{
			{Servers: []Server{{Address: odd + ":80"}}},
			{Servers: []Server{{Address: "[::1%" + odd + "]:80"}}},
			{Servers: []Server{{Address: "127.0.0.1:80"}}, TLS: &TLS{Name: odd}},
		} {
			if _, err := p.Write(t.TempDir(), Config{Routes: []Route{route}}); err == nil {
				t.Errorf("%s took %+v", p.Name, route)
			}
		}
		dir := t.TempDir()
		if _, err := p.Write(dir, Config{Routes: []Route{{Servers: []Server{{Address: "unix:/" + odd}}}}}); err != nil {
			t.Fatal(err)
		}
		for _, name := range p.files {
			if text, _ := os.ReadFile(filepath.Join(dir, name)); len(text) == 0 || strings.Contains(string(text), "marker") {
				t.Errorf("%s is empty, or has a socket's path:\n%s", name, text)
			}
		}
	}
}
