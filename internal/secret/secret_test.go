package secret

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNamed(t *testing.T) {
	for name := range strings.FieldsSeq("authorization x-api-key API_KEY_2 apiKey licenseKey key DB_PASS_1 password --requirepass set-cookie sig X-Amz-Signature db.pw") {
		if !Named(name) {
			t.Errorf("%s is not seen as a credential's name", name)
		}
	}
	for name := range strings.FieldsSeq("author authority monkey keyword passenger design signal id") {
		if Named(name) {
			t.Errorf("%s is seen as a credential's name", name)
		}
	}
}

func TestURL(t *testing.T) {
	for given, want := range map[string]string{
		"http://ann:hunter2@host:80/a":     "http://host:80/a",
		"https://token@host":               "https://host",
		"ann:hunter2@host:80":              "host:80",
		"http://ann:a@b@host/":             "http://host/",
		"http://ann:a/b?c#d e@host/":       "http://host/",
		"http://ann:/ab@host/":             "http://host/",
		"http://ann:123/ab@host:80/":       "http://host:80/",
		"http://ann:a@b/c@host:80/":        "http://host:80/",
		"http://ann:x@[::1]:80/":           "http://[::1]:80/",
		"/a?id=7&api_key=a;b#c&n=1":        "/a?id=7&api_key=[redacted]&n=1",
		"/a?%74oken=abc":                   "/a?%74oken=[redacted]",
		"http://host/a;jsessionid=abc":     "http://host/a;jsessionid=[redacted]",
		"http://host/#access_token=abc":    "http://host/#access_token=[redacted]",
		"http://host:80/users/ann@a.test":  "",
		"http://host:${port}/users/@me":    "",
		"http://host?mail=ann@a.test":      "",
		"/users/ann@a.test?next=http://b/": "",
	} {
		if want == "" {
			want = given
		}
		if got := URL(given); got != want {
			t.Errorf("URL(%q) = %q, want %q", given, got, want)
		}
	}
}

func TestURLHidesAnyPassword(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[ab1:/?#@%&= \[\]é]{0,12}`).Draw(t, "password")
		if got := URL("http://ann:" + password + "@host:80/a"); got != "http://host:80/a" {
			t.Fatalf("got %q", got)
		}
	})
}

func TestCredentialsInText(t *testing.T) {
	for given, want := range map[string]string{
		"--db=postgres://ann:hunter2@db/shop":             "--db=postgres://db/shop",
		"curl http://a/ && curl http://ann:hunter2@b/":    "curl http://a/ && curl http://b/",
		"redis://a:1,redis://:hunter2@b:2":                "redis://a:1,redis://b:2",
		"ann:hunter2@tcp(db:3306)/shop":                   "tcp(db:3306)/shop",
		"host=db password=hunter2 user=ann":               "host=db password=[redacted] user=ann",
		"serve --auth --password hunter2 --port 80":       "serve --auth --password [redacted] --port 80",
		"TOKEN='hunter2' serve":                           "TOKEN='[redacted]' serve",
		"Authorization: Bearer hunter2":                   "Authorization: Bearer [redacted]",
		"--url=http://a/?n=1&token=hunter%32":             "--url=http://a/?n=1&token=[redacted]",
		`{"auth": {"secret": "hunter\u0032"}, "key": 80}`: `{"auth": {"secret": "[redacted]"}, "key": 80}`,
	} {
		if got := Argument(given); got != want {
			t.Errorf("Argument(%q) = %q, want %q", given, got, want)
		}
		var s Set
		s.AddNamed(given)
		if got := s.Scrub("hunter2 on --port 80"); got != Mask+" on --port 80" {
			t.Errorf("after AddNamed(%q), Scrub gives %q", given, got)
		}
	}
}

func TestAddHeader(t *testing.T) {
	for _, c := range []struct{ name, value, text, want string }{
		{"authorization", "Bearer  abcd", "Bearer abcd", "Bearer [redacted]"},
		{"authorization", "abcd", "abcd", "[redacted]"},
		{"authorization", "Basic YW5uOmh1bnRlcjI=", "ann hunter2 YW5uOmh1bnRlcjI=", "ann [redacted] [redacted]"},
		{"authorization", `Bearer {{file "t"}}`, `Bearer {{file "t"}}`, `Bearer {{file "t"}}`},
		{"cookie", "lang=en; id=0123456789", "en 0123456789", "en [redacted]"},
		{"x-shop", "0123456789abcdef", "0123456789abcdef", "[redacted]"},
		{"origin", "https://shop.test", "https://shop.test/orders", "https://shop.test/orders"},
		{"x-shop", "north", "north", "north"},
		{"content-type", "application/json", "application/json", "application/json"},
	} {
		var s Set
		s.AddHeader(c.name, c.value)
		if got := s.Scrub(c.text); got != c.want {
			t.Errorf("%s: %s: got %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

func TestScrub(t *testing.T) {
	var s Set
	for _, value := range []string{"abcdef", "defghi", "dact", "no", "a/b<c\"d"} {
		s.Add(value)
	}
	for given, want := range map[string]string{
		"abcdefghi":                "[redacted]",
		"abcdef, no, abcdef":       "[redacted], no, [redacted]",
		`a\/b<c\"d a/b\u003cc\"d`:  "[redacted] [redacted]",
		"it was abcde" + Cut:       "it was [redacted]" + Cut,
		"it was abcde, and not it": "it was abcde, and not it",
	} {
		if got := s.Scrub(given); got != want {
			t.Errorf("Scrub(%q) = %q, want %q", given, got, want)
		}
	}
}

func TestScrubFindsEscapedForms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := "k" + rapid.StringN(2, 20, -1).Draw(t, "value") + "k"
		var s Set
		s.Add(value)
		quoted, _ := json.Marshal(value)
		for _, form := range []string{value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1 : len(quoted)-1])} {
			if got := s.Scrub("(" + form + ")"); got != "("+Mask+")" {
				t.Fatalf("%q became %q", form, got)
			}
		}
	})
}
