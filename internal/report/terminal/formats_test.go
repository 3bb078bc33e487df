package terminal

import (
	stdhtml "html"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/base/list"

	"rpclab/internal/report/digest"
	"rpclab/internal/report/html"
	"rpclab/internal/report/markdown"
	"rpclab/result"
)

var (
	scriptsAndTags = regexp.MustCompile(`(?s)<script.*?</script>|<style.*?</style>|<[^>]*>`)
	markdownMarkup = regexp.MustCompile(`\\(.)|<br>|[|*]`)
)

// formats has, for each format for people, its writer and what takes its markup away.
var formats = map[string]struct {
	write func(io.Writer, *result.Result) error
	plain func(string) string
}{
	"terminal": {Report, func(page string) string { return page }},
	"markdown": {markdown.Write, func(page string) string { return markdownMarkup.ReplaceAllString(page, "$1") }},
	"page":     {html.Write, func(page string) string { return stdhtml.UnescapeString(scriptsAndTags.ReplaceAllString(page, "")) }},
}

// squeezed has none of the spaces, line breaks and joints that a format may add or take away.
var squeezed = strings.NewReplacer(" ", "", "\n", "", "\r", "", `\r`, "", `\t`, "", "×", "", "–", "", "█", "", "▏", "").Replace

// texts returns what every format must show of a section: each line, note and whole row.
func texts(s digest.Section) []string {
	all := append([]string{s.Intro()}, s.Notes...)
	tables := slices.Clone(s.Tables)
	for _, f := range s.Facts {
		all = slices.Concat(all, []string{f.Label}, f.Lines)
		tables = append(tables, f.Table)
	}
	for _, t := range tables {
		all = append(all, t.Notes...)
		for _, row := range t.Rows {
			all = append(all, strings.Join(list.Map(row, digest.Cell.String), ""))
		}
	}
	return all
}

func TestEveryFormatShowsTheSameSectionsAndCells(t *testing.T) {
	r := alone(shop("grpc", time.Millisecond))
	r.Thresholds = []result.Threshold{{Target: "grpc", Threshold: "read.p99<1ms", Value: new(2.54), Unit: "ms", Note: "a note"}}
	sections := digest.Of(r).Except(digest.Headline)
	titles := list.Map(sections, func(s digest.Section) string { return s.Title })
	for _, want := range []string{"Throughput", "Latency", "Stream watch", "Calls", "Stages", "Events", "Responses", "Resources",
		"Warnings"} {
		if !slices.Contains(titles, want) {
			t.Errorf("no section %s among %q", want, titles)
		}
	}
	for name, format := range formats {
		var page strings.Builder
		if err := format.write(&page, r); err != nil {
			t.Fatal(err)
		}
		shown := squeezed(format.plain(page.String()))
		for _, s := range sections {
			wanted := texts(s)
			if name != "terminal" && s.Topic == digest.Run {
				wanted = append(wanted, s.Title)
			}
			for _, text := range wanted {
				lines := list.Map(strings.Fields(text), digest.Clean)
				if !strings.Contains(shown, squeezed(strings.Join(lines, ""))) {
					t.Errorf("%s lacks %q of the section %q", name, text, s.Title)
				}
			}
		}
	}
}

func TestTextInASingleRunStaysText(t *testing.T) {
	const odd = "<i>|[a](b)\x1b[2J\u202e"
	trial := shop(odd, time.Millisecond)
	trial.Calls[odd] = trial.Calls["watch"]
	delete(trial.Calls, "watch")
	trial.Stages[0].Name = odd
	trial.Stages[0].Group = odd
	trial.Statuses[odd] = 1
	trial.Errors[odd] = 1
	trial.Events[0].Action = odd
	trial.Samples[0].Response = odd
	trial.Services[odd] = trial.Services["redis"]
	trial.Addresses[odd] = result.Address{}
	for name, format := range formats {
		var page strings.Builder
		if err := format.write(&page, alone(trial)); err != nil {
			t.Fatal(err)
		}
		raw := []string{"\x1b", "\u202e"}
		switch name {
		case "markdown":
			raw = append(raw, "<i>", ">|", "[a]")
		case "page":
			raw = append(raw, "<i>")
		}
		for _, text := range raw {
			if strings.Contains(page.String(), text) {
				t.Errorf("%s has %q", name, text)
			}
		}
		if n := strings.Count(squeezed(format.plain(page.String())), digest.Clean(odd)); n < 10 {
			t.Errorf("%s shows the text only %d times", name, n)
		}
	}
}
