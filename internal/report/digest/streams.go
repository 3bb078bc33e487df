package digest

import (
	"fmt"

	"rpclab/result"
)

// streamDirections reports in which directions messages streamed, as the generator sees it.
func streamDirections(t *result.Trial) (sends, receives bool) {
	for _, part := range t.Parts() {
		if part.Stream != nil {
			_, onlySends := part.MessagesPerS()
			sends = sends || part.Stream.Sent > part.Requests.Sent
			receives = receives || !onlySends
		}
	}
	return sends, receives
}

// messages counts those both ways in a trial that has only streams, and is 0 in any other.
func messages(t *result.Trial) int64 {
	if t.Stream == nil || !t.OnlyStreams() {
		return 0
	}
	return t.Stream.Sent + t.Stream.Received
}

// streams has a section for each call that is a stream.
func streams(t *result.Trial) (sections []Section) {
	parts := t.Parts()
	for _, part := range Filter(parts, func(p result.Part) bool { return p.Stream != nil }) {
		s := part.Stream
		counts := fmt.Sprintf("%s sent, %s received", count(s.Sent), count(s.Received))
		if len(parts) > 1 {
			counts = fmt.Sprintf("%s: %s (%s and %s msg/s)", part.Name, counts, Number.of(s.SentPerS), Number.of(s.ReceivedPerS))
		}
		lines := clauses{counts}
		lines.value("flow control held them back for %s, summed over the streams", Seconds.positive(s.BlockedS))
		section := titled(Sentences("Stream", part.Name), Line("Messages", lines...))
		h := &part.Histograms
		section.Tables = tables(timesTable(
			times{"First message", &h.FirstMessage},
			times{"Gap", &h.Gap},
			times{"Round trip", &h.RoundTrip},
			times{"Stream length", &h.Latency},
			times{"Quick failures", &h.Failure},
		).noted())
		sections = append(sections, section)
	}
	return sections
}
