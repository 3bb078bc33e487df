package scenario

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"

	"rpclab/internal/secret"
)

// Fingerprint returns a digest of the first target's undivided load, by which a merge knows shards
// that belong together. rows has the length of each feed.
//
// It leaves out what may differ between machines: paths, addresses and credentials. A digest of a
// short secret can be guessed, so of the texts that a result does not store it takes only a name,
// a count or a length.
func (s *Scenario) Fingerprint(rows map[string]int) string {
	digest := s.digest(rows)
	return hex.EncodeToString(digest[:16])
}

// commonSeed stands in for a drawn seed, so that shards which start together have the same one.
func (s *Scenario) commonSeed() uint64 {
	digest := s.digest(s.StartAt)
	return uint64(binary.BigEndian.Uint32(digest[:])) // as short as a drawn one
}

func (s *Scenario) digest(more any) [sha256.Size]byte {
	t := s.Targets[0]
	orders := map[string]string{}
	for name, feed := range s.Feeds {
		orders[name] = feed.Order
	}
	parts := []any{more, orders, t.Warmup, t.Thresholds}
	if s.given["seed"] != nil {
		parts = append(parts, s.Seed)
	}
	for _, g := range t.Groups {
		parts = append(parts,
			g.Name, g.Load, g.Scheme, g.Authority, g.HTTP, g.Connections, g.ConnectTimeout, g.MaxAge, g.MaxCalls, g.ResolveEvery,
			g.ServerName, g.ResumeTLS, g.Keepalive, g.StreamWindow, g.ConnectionWindow, g.Thrift.Framing, g.Thrift.Multiplexed)
		for i := range g.Calls {
			parts = append(parts, g.Calls[i].traits(t.Secrets))
		}
	}
	text, _ := json.Marshal(parts) // all are plain values
	return sha256.Sum256(text)
}

func (c *Call) traits(secrets secret.Set) []any {
	const mostScrubbed = 64 << 10 // as far as a body is searched for credentials
	size := len(c.Data)
	if !c.Binary && size <= mostScrubbed {
		size = len(secrets.Scrub(string(c.Data)))
	}
	var headers []Header
	for _, h := range c.Header {
		if !secret.PlainHeader(h.Name) {
			h.Value = ""
		}
		headers = append(headers, h)
	}
	return []any{
		c.Name, secrets.Scrub(c.URL), c.Method, headers, size, c.Binary, c.Delimited, c.Templates, c.Gzip, c.Timeout, c.CancelAfter,
		c.Weight, c.Then, c.Save, c.ExpectStatus, len(c.ExpectText), len(c.ExpectField),
		c.Codec, c.Streams, c.Operation, c.Persisted, c.ArgType, c.ReplyType, c.QoS, c.Responder,
		c.Messages, c.MessageRate, c.Hold, c.MaxUnanswered,
	}
}
