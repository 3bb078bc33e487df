package h2

import (
	"bytes"
	"encoding/binary"
)

// maxRepeated bounds a block that is remembered, in bytes.
const maxRepeated = 1 << 10

// repeatedBlock is a header block that left HPACK's table as it was, and so means the same when it comes again.
// A busy server repeats its headers and its trailers to the byte.
type repeatedBlock struct {
	encoded []byte // empty unless fields are whole, and valid with today's table
	fields  []checkedField
}

func (r *repeatedBlock) is(encoded []byte) bool {
	return len(encoded) > 0 && bytes.Equal(r.encoded, encoded)
}

// leavesTable reports whether a block that the decoder has accepted neither adds to the dynamic table nor resizes it (RFC 7541, section 6).
func leavesTable(block []byte) bool {
	for len(block) > 0 {
		switch first := block[0]; {
		case first&0x80 != 0: // an indexed field
			_, block = cutInteger(block, 7)
		case first&0x60 != 0:
			return false
		default: // a literal that is not indexed
			var name uint64
			if name, block = cutInteger(block, 4); name == 0 {
				block = skipString(block)
			}
			block = skipString(block)
		}
	}
	return true
}

// cutInteger reads one with a prefix of that many bits (RFC 7541, section 5.1).
func cutInteger(block []byte, bits int) (n uint64, rest []byte) {
	limit := uint64(1)<<bits - 1
	n = uint64(block[0]) & limit
	if n < limit {
		return n, block[1:]
	}
	more, size := binary.Uvarint(block[1:])
	return n + more, block[1+size:]
}

func skipString(block []byte) []byte {
	size, rest := cutInteger(block, 7)
	return rest[size:]
}
