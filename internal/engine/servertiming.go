package engine

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"rpclab/result"

	"golang.org/x/net/http/httpguts"
)

const (
	maxParts    = 16
	maxPartName = 64
	// maxPartMS is an hour. A longer duration is likely a time stamp, or in another unit.
	maxPartMS = 3_600_000
)

// serverTiming sums the Server-Timing fields of the successful unary calls that had any.
type serverTiming struct {
	result.Timing
	// parts are the first names to come with a duration. Adding to a map would allocate each name again.
	parts []timingPart
}

type timingPart struct {
	name    string
	seconds float64
}

// add takes a call's fields, each ended by a line feed.
func (t *serverTiming) add(fields []byte, latency, service time.Duration) {
	t.Calls++
	t.LatencyS += latency.Seconds()
	t.ServiceS += service.Seconds()
	for len(fields) > 0 {
		var name, dur []byte
		name, dur, fields = cutMetric(fields)
		if ms, ok := parseDur(dur); ok && len(name) > 0 && len(name) <= maxPartName {
			t.addPart(name, ms/1000)
		}
	}
}

func (t *serverTiming) addPart(name []byte, seconds float64) {
	for i := range t.parts {
		if t.parts[i].name == string(name) {
			t.parts[i].seconds += seconds
			return
		}
	}
	if len(t.parts) < maxParts {
		t.parts = append(t.parts, timingPart{string(name), seconds})
	}
}

// stored is nil if no call had such a field.
func (t *serverTiming) stored() *result.Timing {
	if t.Calls == 0 {
		return nil
	}
	timing := t.Timing
	timing.PartsS = map[string]float64{}
	for _, part := range t.parts {
		timing.PartsS[part.name] = part.seconds
	}
	return &timing
}

// cutMetric reads one metric of the W3C's Server Timing, and returns what follows it:
//
//	metric = token *( OWS ";" OWS token OWS "=" OWS ( token / quoted-string ) )
//
// Only the first dur counts, even if it is invalid. Stray text after a name or a value is passed over.
func cutMetric(text []byte) (name, dur, rest []byte) {
	name, rest = cutToken(text)
	for found := false; len(rest) > 0; {
		next := rest[0]
		if next == '"' {
			_, rest = cutQuoted(rest)
			continue
		}
		rest = rest[1:]
		if next == ',' || next == '\n' {
			break
		}
		if next != ';' {
			continue
		}
		var key, value []byte
		key, rest = cutToken(rest)
		if len(rest) > 0 && rest[0] == '=' {
			value, rest = cutToken(rest[1:])
			if len(value) == 0 && len(rest) > 0 && rest[0] == '"' {
				value, rest = cutQuoted(rest)
			}
		}
		if !found && bytes.EqualFold(key, []byte("dur")) {
			dur = value
			found = true
		}
	}
	return name, dur, rest
}

// cutToken also drops the white space on both sides.
func cutToken(text []byte) (token, rest []byte) {
	text = skipSpace(text)
	end := 0
	for end < len(text) && httpguts.IsTokenRune(rune(text[end])) {
		end++
	}
	return text[:end], skipSpace(text[end:])
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// cutQuoted returns what is between the quotes, with its escapes. An unclosed one has nothing, and ends with its field.
func cutQuoted(text []byte) (content, rest []byte) {
	for i, escaped := 1, false; i < len(text); i++ {
		switch {
		case text[i] == '\n':
			return nil, text[i:]
		case text[i] == '"' && !escaped:
			return text[1:i], text[i+1:]
		}
		escaped = !escaped && text[i] == '\\'
	}
	return nil, nil
}

// parseDur reads a decimal number of milliseconds.
func parseDur(text []byte) (ms float64, ok bool) {
	// ParseFloat takes more than decimals, and allocates to refuse a word.
	for _, c := range text {
		if (c < '0' || c > '9') && c != '.' && c != 'e' && c != 'E' && c != '+' && c != '-' {
			return 0, false
		}
	}
	if len(text) == 0 {
		return 0, false
	}
	ms, err := strconv.ParseFloat(string(text), 64)
	return ms, err == nil && ms >= 0 && ms <= maxPartMS
}

// ReplicaTag begins the Server-Timing field in which a proxy gives the port of the server that a call went to.
const ReplicaTag = "rpclab-copy-"

// countReplica takes the proxy's field out of a call's timing, and counts the call for that replica.
func (r *run) countReplica(c *call, ok bool) {
	start := bytes.LastIndex(c.Timing, []byte(ReplicaTag))
	if start < 0 {
		return
	}
	port, _, _ := bytes.Cut(c.Timing[start+len(ReplicaTag):], []byte("\n"))
	i, known := r.Replicas[string(port)]
	c.Timing = slices.Delete(c.Timing, start, start+len(ReplicaTag)+len(port)+1)
	switch {
	case !known:
	case ok:
		r.tally.Proxy.Replicas[i].OK++
	default:
		r.tally.Proxy.Replicas[i].Failed++
	}
}
