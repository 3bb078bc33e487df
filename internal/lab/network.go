package lab

import (
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine"
	"rpclab/internal/protocol"
	"rpclab/result"
)

func network(total *engine.Tally, timeline *engine.Timeline) *result.Network {
	links, tcp := &total.Links, &total.TCP
	n := &result.Network{
		Connects: links.Connect, Handshakes: links.TLS, FirstBytes: links.FirstByte, ConnectTimes: links.ConnectTime,
		Negotiated: links.Negotiated, ConnectWaitS: total.ConnectWait, TimeSeries: timeline.TimeSeries(),
	}
	n.Summarize()
	if links.HTTP2 {
		n.Frames = map[string]int64{
			"SETTINGS": links.Frames[protocol.Settings], "GOAWAY": links.Frames[protocol.GoAway], "RST_STREAM": links.Frames[protocol.StreamReset],
		}
	}
	if tcp.Known {
		n.Retransmits = new(tcp.Retransmits)
	}
	if tcp.Readings > 0 {
		meanMS := func(sum time.Duration, n int64) *float64 { return new(result.InMilliseconds(sum / time.Duration(n))) }
		n.RTTMS = meanMS(tcp.RTT, tcp.Readings)
		n.JitterMS = meanMS(tcp.Jitter, tcp.Readings)
		n.MinRTTMS = meanMS(tcp.MinRTT, 1)
	}
	return n
}

// timing is nil unless the server gave some name a duration.
func timing(t *engine.Timing, secrets secret.Set) *result.Timing {
	if len(t.Parts) == 0 {
		return nil
	}
	out := &result.Timing{Calls: t.Calls, LatencyS: t.Latency, ServiceS: t.Service, PartsS: map[string]float64{}}
	for _, part := range t.Parts {
		out.PartsS[secrets.Scrub(part.Name)] += part.Seconds
	}
	return out
}

func stalls(all engine.Stalls) (spans []result.Span) {
	for _, s := range all {
		spans = append(spans, result.Span{AtS: s.From.Seconds(), DurationS: (s.To - s.From).Seconds()})
	}
	return spans
}
