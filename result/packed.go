package result

import "encoding/binary"

// packedBuckets are the occupied buckets of a histogram, in rising order. Each is two varints: how far its number is past
// that of the one before, and its count. A few samples that lie far apart take a few bytes, where their span takes thousands.
type packedBuckets string

// packer builds packedBuckets.
type packer struct {
	text []byte
	last int
}

// add takes the buckets in rising order.
func (p *packer) add(bucket int, n int64) {
	p.text = binary.AppendUvarint(p.text, uint64(bucket-p.last))
	p.text = binary.AppendUvarint(p.text, uint64(n))
	p.last = bucket
}

// unpacker stands at one of packedBuckets, once it has advanced. Past the last, its bucket is bucketCount.
type unpacker struct {
	rest   packedBuckets
	bucket int
	n      int64
}

// advance reports whether there was another bucket.
func (u *unpacker) advance() bool {
	if u.rest == "" {
		u.bucket = bucketCount
		return false
	}
	u.bucket += int(u.varint())
	u.n = int64(u.varint())
	return true
}

func (u *unpacker) varint() uint64 {
	value, size := uint64(u.rest[0]), 1
	if value >= 0x80 {
		value, size = binary.Uvarint([]byte(u.rest[:min(len(u.rest), binary.MaxVarintLen64)]))
	}
	u.rest = u.rest[size:]
	return value
}

// plus returns the sum of the two.
func (p packedBuckets) plus(other packedBuckets) packedBuckets {
	if p == "" {
		return other
	}
	sum := packer{text: make([]byte, 0, len(p)+len(other))}
	a, b := unpacker{rest: p}, unpacker{rest: other}
	a.advance()
	b.advance()
	for bucket := min(a.bucket, b.bucket); bucket < bucketCount; bucket = min(a.bucket, b.bucket) {
		var n int64
		if a.bucket == bucket {
			n += a.n
			a.advance()
		}
		if b.bucket == bucket {
			n += b.n
			b.advance()
		}
		sum.add(bucket, n)
	}
	return packedBuckets(sum.text)
}
