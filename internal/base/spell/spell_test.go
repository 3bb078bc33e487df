package spell

import (
	"strings"
	"testing"
)

func TestOnlyANearNameIsSuggested(t *testing.T) {
	known := strings.Fields("codec metrics operation proto then header timeout concurrency max-steal max-rate db ip RequestNumber shop.Orders/Get --duration")
	for typed, want := range map[string]string{
		"codek": "codec", "haeder": "header", "headers": "header", "concurency": "concurrency", "cnocurency": "concurrency", "bd": "db",
		"TIME_OUT": "timeout", "timeout-ms": "timeout", "steal": "max-steal", "RequestNum": "RequestNumber", "get": "shop.Orders/Get",
		"shop.Orders/Gte": "shop.Orders/Get", "--duraton": "--duration", "thine": "then",

		"cookies": "", "proxy": "", "--proxy": "", "token": "", "id": "", "max-age": "", "shop.Orders/Put": "", "c": "", "": "", "--": "",
		"retries": "", "iterations": "", "compression": "", strings.Repeat("é", 10_000): "",
	} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("%.40q: got %q, want %q", typed, got, want)
		}
	}
}

func TestASlipGoesBeforeALongerForm(t *testing.T) {
	if got := Nearest("rat", []string{"rate-limit", "rates", "rate"}); got != "rate" {
		t.Errorf("got %q", got)
	}
}

func TestAHintListsAFewNamesIfNoneIsNear(t *testing.T) {
	few := []string{"random", "once", "once"}
	for _, c := range []struct{ got, want string }{
		{Hint("onec", few), `; the nearest is "once"`},
		{Hint("shuffle", few), `; known: "once", "random"`},
		{Hint("shuffle", strings.Split("abcdefghijklm", "")), ""},
		{Hint("shuffle", nil), ""},
		{Suggest("shuffle", few), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
