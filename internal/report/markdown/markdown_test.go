package markdown

import (
	"strings"
	"testing"

	"rpclab/result"
)

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"cpu_per_request is 5 µs":     "cpu_per_request is 5 µs",
		`a|b \| c`:                    `a\|b \\\| c`,
		"<img src=x> &amp;":           `\<img src=x\> \&amp;`,
		"![a](http://b.test)":         `!\[a\](http\://b.test)`,
		"www.b.test :tada: #12 @team": `www\.b.test \:tada: \#12 <span>@</span>team`,
		"*a* _b_ __c__ `d` ~e~ $f$":   "\\*a\\* \\_b\\_ \\_\\_c\\_\\_ \\`d\\` \\~e\\~ \\$f\\$",
		"one\r\n\n    two\tthree":     "one two three",
		"\x1b[2J\x00\u202e\xff":       `\\x1b\[2J\\x00\\u202e\\xff`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestAParagraphBeginsNoList(t *testing.T) {
	for text, want := range map[string]string{"- a": `\- a`, "+ a": `\+ a`, "12. a": `12\. a`, "1) a": `1\) a`, "===": `\===`,
		"12 a": "12 a"} {
		var p page
		p.block("", text)
		if p[0] != want {
			t.Errorf("%q: got %s, want %s", text, p[0], want)
		}
	}
}

func TestEveryPlaceIsEscapedAndTheAnswerComesFirst(t *testing.T) {
	const odd, escaped = "x|<b>\n\n# [y](z)\x1b", `x\|\<b\> \# \[y\](z)\\x1b`
	r := &result.Result{
		Complete: true, Scenario: map[string]any{"question": odd}, Conclusion: odd, Targets: []string{odd},
		Omitted:  map[string]string{odd: odd},
		Warnings: []result.Warning{{Code: result.Unmatched, Message: odd}},
		Gates: []result.Gate{{Gate: "rps>-5%", Candidate: odd, Ratio: new(0.8), Low: new(0.7), High: new(0.9),
			Outcome: result.GateFailed}},
		Comparisons: []result.Comparison{{Baseline: odd, Candidate: odd, Role: result.RoleRun, Metric: odd, Ratio: 0.8, Note: odd}},
		Trials: []result.Trial{{
			Target: odd, Role: result.RoleRun, Settings: map[string]string{odd: odd}, Errors: map[string]int64{odd: 1},
			Warnings: []result.Warning{{Code: result.ServerExited, Message: odd}},
		}},
	}
	var page strings.Builder
	if err := Write(&page, r); err != nil {
		t.Fatal(err)
	}
	head := "## " + escaped + "\n\n**" + escaped + "**\n\n- **Gates:**\n\n| check | limit | measured |\n|---|---|--:|\n" +
		`| FAIL | rps\>-5% | -20.0% \[-30.0%, -10.0%\] |` + "\n"
	if !strings.HasPrefix(page.String(), head) {
		t.Errorf("got\n%s\nwant it to begin\n%s", &page, head)
	}
	for _, raw := range []string{"x|", "<b>", "\n# ", "[y]", "\x1b"} {
		if strings.Contains(page.String(), raw) {
			t.Errorf("%q is in\n%s", raw, &page)
		}
	}
}
