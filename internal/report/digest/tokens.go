package digest

import (
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// maxWindowShare is how much of the window a completion may take before the rates need a caveat.
const maxWindowShare = 0.2

// minTimePerToken is less than any model takes.
const minTimePerToken = 100 * time.Microsecond

// completions is the section of one call whose streams are a model's.
func completions(t *result.Trial, part result.Part) Section {
	tokens, h := part.Tokens(), &part.Histograms
	counts := func(all, streams int64, what string) string {
		return count(all).String() + " " + what + ", " + Number.of(float64(all)/float64(streams)).String() + " a request"
	}
	var lines clauses
	if ok := part.Requests.OK; ok > 0 {
		lines.add(true, "%s", counts(tokens.Output, ok, "output"))
		lines.add(tokens.Input > 0, "%s", counts(tokens.Input, ok-tokens.WithoutUsage, "input"))
		lines.add(len(t.Parts()) > 1, "%s output tokens/s in all", Number.of(tokens.OutputPerS))
	}
	lines.value("%s output tokens/s for each request, at the median", observed(metric.RequestTokenRate, WithCalls(t, part.Metrics)))
	section := titled(Sentences("Completions", part.Name), fact("Tokens", lines...))
	section.Tables = tables(timesTable(
		times{"First token", &h.FirstMessage},
		times{"Between tokens", &h.Gap},
		times{"Time per token", &h.TimePerToken},
		times{"Whole completion", &h.Latency},
		times{"Quick failures", &h.Failure},
	).noted(tokenNotes(&part.Metrics, t)...))
	return section
}

// tokenNotes says what may put off the token metrics of completions that were measured in trials like that one.
func tokenNotes(m *result.Metrics, trial *result.Trial) (notes clauses) {
	tokens := m.Tokens()
	if tokens == nil || m.Requests.OK == 0 {
		return nil
	}
	notes.add(tokens.WithoutUsage > 0, "Chunks were counted as tokens in %s of %s, as the server sent no usage.",
		count(tokens.WithoutUsage), units.Counted(m.Requests.OK, "completion"))
	perChunk := float64(tokens.Output) / float64(max(m.Stream.Received, 1))
	notes.add(perChunk >= 1.5, "The server counted %s tokens for each chunk. The time between tokens is that between chunks.",
		Number.of(perChunk))
	each := &m.Histograms.TimePerToken
	notes.add(!each.IsZero() && each.Mean() < minTimePerToken,
		"The tokens of a completion came all at once. If a proxy buffers the stream, these times are not the model's.")
	silent := m.Requests.OK - m.Histograms.FirstMessage.Count()
	notes.add(silent > 0, "At least %s of %s finished without any output.", count(silent), units.Counted(m.Requests.OK, "completion"))
	length := m.Histograms.Latency.Mean()
	notes.add(trial.Load.Paced() && length.Seconds() > maxWindowShare*trial.DurationS,
		"A completion took %s of a load of %s, so the server spent much of it filling up. Measure for longer.",
		units.Duration(length), units.Seconds(trial.DurationS))
	return notes
}

// tokenTable has a row for each target and call that is a completion.
func tokenTable(rows []Rounds) Table {
	table := byPart("call", rows, shownIn(metric.TokenTable))
	for _, r := range rows {
		r = r.ofPart()
		for _, note := range tokenNotes(&r.Total.Metrics, r.Trials[0]) {
			table.Notes = append(table.Notes, Sentences(r.String(), r.part)+": "+note)
		}
	}
	return table
}

// tokenOutcomes follow the outcomes in the row of a search's trial.
func (row *fields) tokenOutcomes(t *result.Trial) {
	for _, m := range []metric.Ref{metric.TokenRate, metric.FirstTokenP99, metric.TokenGapP99} {
		row.metric(oneRound(t), m.Metric)
	}
}

// tokensAtCapacity is the output tokens a second at a search's lower bound.
func tokensAtCapacity(r *result.Result, c result.Capacity) Cell {
	var served result.Sum
	for _, t := range SearchTrials(r, c) {
		if c.RPSLow != nil && t.Load.Rate == *c.RPSLow && t.Load.Flow == nil && len(t.Groups) < 2 {
			served.Add(t)
		}
	}
	all := served.Trial()
	if all.Tokens() == nil || all.Requests.OK == 0 {
		return Cell{}
	}
	return Number.of(*c.RPSLow * float64(all.Tokens().Output) / float64(all.Requests.OK))
}
