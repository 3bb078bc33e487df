package secret

import (
	"strings"
	"testing"
)

// FuzzScrub requires that a credential is gone from any text around it.
func FuzzScrub(f *testing.F) {
	f.Add(`postgres://u:p/w@h:5/d?token=abcd --password 'x y' {"apiKey": "`, `"}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const credential = "s3cr3t+/9"
		text, found := before+credential+after, Set{}
		_, _ = URL(text), Argument(text)
		found.AddBody(text)
		found.AddURL(text)
		found.AddHeader("cookie", text)
		found.AddDocument(text)
		found.AddArguments([]string{before, after})
		NewSieve(before).Offer("c", after)
		found.Add(credential)
		if strings.Contains(found.Scrub(text), credential) {
			t.Errorf("it is still in %q", found.Scrub(text))
		}
	})
}
