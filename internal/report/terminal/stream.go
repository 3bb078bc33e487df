package terminal

import (
	"rpclab/internal/base/units"
	"rpclab/result"
)

// messageRates has a line for each direction in which messages streamed, and at least one.
func messageRates(t *result.Trial) []string {
	var sends, receives bool
	for _, part := range t.Parts() {
		if part.Stream != nil {
			_, onlySends := part.MessagesPerS()
			sends = sends || part.Stream.Sent > part.Requests.Sent
			receives = receives || !onlySends
		}
	}
	var lines []string
	if receives || !sends {
		lines = append(lines, units.Number(t.Stream.ReceivedPerS)+" messages received a second")
	}
	if sends {
		lines = append(lines, units.Number(t.Stream.SentPerS)+" messages sent a second")
	}
	return lines
}

// streams has a paragraph for each call that is a stream.
func streams(t *result.Trial) []string {
	var lines []string
	parts := t.Parts()
	for _, part := range parts {
		s, h := part.Stream, &part.Histograms
		if s == nil {
			continue
		}
		if len(lines) > 0 {
			lines = append(lines, "")
		}
		text := units.Count(s.Sent) + " sent, " + units.Count(s.Received) + " received"
		if len(parts) > 1 {
			text = part.Name + ": " + text + " (" + units.Number(s.SentPerS) + " and " + units.Number(s.ReceivedPerS) + " a second)"
		}
		lines = append(lines, sentence("Messages", text)...)
		if s.BlockedS > 0 {
			lines = append(lines, sentence("", "flow control held them back for "+units.Seconds(s.BlockedS)+", summed over the streams")...)
		}
		var rows times
		rows.add("First message", &h.FirstMessage)
		rows.add("Gap", &h.Gap)
		rows.add("Round trip", &h.RoundTrip)
		rows.add("Stream length", &h.Latency)
		rows.add("Quick failures", &h.Failure)
		lines = append(lines, rows.lines()...)
	}
	return lines
}
