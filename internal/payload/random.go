package payload

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"math/bits"
	"math/rand/v2"
)

const (
	digits       = "0123456789"
	letters      = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	alphanumeric = letters + digits
)

// key derives from the seed the key of one named use of randomness.
func (s *Source) key(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return mix(mix(s.seed) ^ hash.Sum64())
}

// mix is SplitMix64's output function: a bijection that spreads each bit over all the others.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// seed starts a generator on the sequence of one key, call, place in its chain and message.
func seed(generator *rand.PCG, key uint64, v *Values, message int) {
	high := mix(mix(key+uint64(v.link)) + uint64(message))
	low := mix(high ^ uint64(v.number))
	generator.Seed(high^mix(low), low)
}

// appendUUID appends a version 4 UUID (RFC 9562).
func appendUUID(dst []byte, generator *rand.PCG) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], generator.Uint64())
	binary.BigEndian.PutUint64(id[8:], generator.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	dst = hex.AppendEncode(dst, id[:4])
	for i := 4; i < 10; i += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[i:i+2])
	}
	return hex.AppendEncode(append(dst, '-'), id[10:])
}

// appendRandomText appends n characters of an ASCII alphabet.
func appendRandomText(dst []byte, generator *rand.PCG, alphabet string, n int64) []byte {
	const perWord = 6 // uses under 40 of a word's 64 bits, which leaves no bias to speak of
	for ; n > 0; n -= perWord {
		word := generator.Uint64()
		for range min(n, perWord) {
			var digit uint64
			digit, word = bits.Mul64(word, uint64(len(alphabet)))
			dst = append(dst, alphabet[digit])
		}
	}
	return dst
}

// appendRandomBytes appends n bytes in base64.
func appendRandomBytes(dst []byte, generator *rand.PCG, n int64) []byte {
	var block [96]byte // a multiple of 8 and of 3, so that only the last block is padded
	for ; n > 0; n -= int64(len(block)) {
		size := int(min(n, int64(len(block))))
		for i := 0; i < size; i += 8 {
			binary.LittleEndian.PutUint64(block[i:], generator.Uint64())
		}
		dst = base64.StdEncoding.AppendEncode(dst, block[:size])
	}
	return dst
}
