//go:build linux

package main

import (
	"crypto/tls"
	"fmt"
	"math"
	"slices"
	"strings"
)

// maxResumedGap is how far the shares of resumed handshakes may differ. A generator's first connections cannot resume.
const maxResumedGap = 0.05

// handshakes is what the server negotiated.
type handshakes struct {
	Count, Resumed int64
	Kinds          []string // each a version, a key exchange and a cipher
}

func (h handshakes) resumedShare() float64 { return float64(h.Resumed) / float64(max(h.Count, 1)) }

func (h handshakes) kinds() string { return strings.Join(h.Kinds, " and ") }

func (h handshakes) String() string {
	return fmt.Sprintf("%s, %.0f%% resumed", h.kinds(), 100*h.resumedShare())
}

// like tells whether two generators did the same work in their handshakes.
func (h handshakes) like(other handshakes) bool {
	return slices.Equal(h.Kinds, other.Kinds) && math.Abs(h.resumedShare()-other.resumedShare()) <= maxResumedGap
}

// noteHandshake is a tls.Config's VerifyConnection, which sees resumed handshakes too.
func (c *counter) noteHandshake(state tls.ConnectionState) error {
	kind := fmt.Sprintf("%s, %v, %s", tls.VersionName(state.Version), state.CurveID, tls.CipherSuiteName(state.CipherSuite))
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := &c.tally.Handshakes
	seen.Count++
	if state.DidResume {
		seen.Resumed++
	}
	if at, known := slices.BinarySearch(seen.Kinds, kind); !known {
		seen.Kinds = slices.Insert(seen.Kinds, at, kind)
	}
	return nil
}

// tlsConfig allows only X25519, since wrk's OpenSSL has no post-quantum key exchange. Neither wrk nor oha can be told not to
// resume, so it is the server that decides.
func (c *counter) tlsConfig(certificate *tls.Certificate, resumes bool) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{*certificate}, CurvePreferences: []tls.CurveID{tls.X25519},
		SessionTicketsDisabled: !resumes, VerifyConnection: c.noteHandshake,
	}
}

// checkHandshakes refuses a case in which a generator's handshakes were not like the reference's.
func (o outcome) checkHandshakes() error {
	reference := o.samples[o.reference]
	for label, samples := range o.samples {
		for round := range min(len(samples), len(reference)) {
			ours, theirs := samples[round].server.Handshakes, reference[round].server.Handshakes
			if !ours.like(theirs) {
				return fmt.Errorf("%s cannot be compared with %s: it negotiated %v, against %v", label, o.reference, ours, theirs)
			}
		}
	}
	return nil
}
