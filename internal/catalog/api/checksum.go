package api

import "time"

// Checksum shows that a record was read in full, and that two stacks read the same one. It is
// FNV-1a taken a value at a time, since hash/fnv would need each field copied into bytes, and the
// handler should cost little beside the codec. 32 bits fit a number in every codec.
type Checksum uint32

const (
	fnvOffset Checksum = 2166136261
	fnvPrime  Checksum = 16777619
)

func (c Checksum) add(word uint32) Checksum { return (c ^ Checksum(word)) * fnvPrime }

// Int adds an integer.
func (c Checksum) Int(n int64) Checksum { return c.add(uint32(n)).add(uint32(n >> 32)) }

// Time adds an instant, whatever its zone.
func (c Checksum) Time(t time.Time) Checksum { return c.Int(t.Unix()).add(uint32(t.Nanosecond())) }

// Text adds every byte of a string, and its length.
func (c Checksum) Text(text string) Checksum { return addText(c, text) }

// Bytes is [Checksum.Text] for a codec that reads strings in place.
func (c Checksum) Bytes(text []byte) Checksum { return addText(c, text) }

func addText[T string | []byte](c Checksum, text T) Checksum {
	for i := range len(text) {
		c = c.add(uint32(text[i]))
	}
	return c.add(uint32(len(text)))
}

// Map adds every entry, in a way that does not depend on their order.
func (c Checksum) Map(entries map[string]string) Checksum {
	var total Checksum
	for key, value := range entries {
		total += Entry(key, value)
	}
	return c.Entries(total)
}

// Entries is [Checksum.Map] for a codec that has no maps. total is the sum of each [Entry].
func (c Checksum) Entries(total Checksum) Checksum { return c.add(uint32(total)) }

// Entry returns the checksum of one entry of a map.
func Entry[T string | []byte](key, value T) Checksum { return addText(addText(fnvOffset, key), value) }
