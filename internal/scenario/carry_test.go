package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACarriedScenarioNeedsNothingFromItsFirstMachine(t *testing.T) {
	here, there := t.TempDir(), t.TempDir()
	for name, content := range map[string]string{
		"body.json": `{"a": 1}`, "rows.csv": "id\n7\n", "token": "sesame", "ca.pem": "roots",
		"s.yaml": "url: https://${env.CARRIED_HOST}\ncacert: " + filepath.Join(here, "ca.pem") + "\nfeeds: {f: rows.csv}\n" +
			"header: {x-key: '{{file \"token\"}}'}\ncalls: {a: {data-file: body.json}, b: {data-file: '-'}}\n",
	} {
		if err := os.WriteFile(filepath.Join(here, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("CARRIED_HOST", "shop.example")
	s, err := New(Input{Protocols: Protocols, Targets: []string{filepath.Join(here, "s.yaml")}, Stdin: strings.NewReader("piped")})
	if err != nil {
		t.Fatal(err)
	}
	copies := 0
	sent, err := s.Carry(func(need Need) string {
		if need.Kind != NeedData {
			need.Content, _ = os.ReadFile(need.Name)
		}
		copies++
		path := filepath.Join(there, fmt.Sprint(copies, "-", filepath.Base(need.Name)))
		if err := os.WriteFile(path, need.Content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	})
	if err != nil {
		t.Fatal(err)
	}
	var arrived Input
	if text, _ := json.Marshal(sent); json.Unmarshal(text, &arrived) != nil || os.RemoveAll(here) != nil {
		t.Fatal("it did not travel")
	}
	t.Setenv("CARRIED_HOST", "other.example")
	arrived.Protocols = Protocols
	if s, err = New(arrived); err != nil {
		t.Fatal(err)
	}
	read := func(name string) string { content, _ := os.ReadFile(name); return string(content) }
	g := s.Targets[0].Groups[0]
	token := strings.Split(g.Calls[1].Header[0].Value, `"`)[1]
	got := []string{g.Authority, string(g.Calls[0].Data), string(g.Calls[1].Data), read(g.CACert), read(s.Feeds["f"].File), read(token)}
	if want := []string{"shop.example", `{"a": 1}`, "piped", "roots", "id\n7\n", "sesame"}; fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
