package api

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// The limits of a record's size, in bytes of compact JSON.
const (
	MinSize = 128
	MaxSize = 16 << 20
)

// MaxRequestBytes leaves room for the largest record in any codec.
const MaxRequestBytes = 2 * MaxSize

// MaxElements is more items, or tags, than the largest record has. A codec that allocates by a count
// on the wire refuses any count above it.
const MaxElements = 1 << 20

// itemsPerTag keeps the map's share of a record the same at every size.
const itemsPerTag = 3

var (
	names = [...]string{"Ada", "Ines", "Kofi", "Lena", "Mei", "Omar", "Ravi", "Zoe"}
	words = [...]string{
		"amber", "basket", "blue", "cable", "ceramic", "cotton", "desk", "folding", "garden", "glass",
		"kettle", "lamp", "large", "leather", "linen", "notebook", "oak", "shelf", "small", "steel",
	}
)

// Generate returns a record whose compact JSON is size bytes long, or up to 10 bytes shorter. The
// smallest has one field of each kind; a larger one has more items and tags, never longer strings.
// The same size and seed give the same record.
func Generate(size int, seed uint64) (*Record, error) {
	if size < MinSize || size > MaxSize {
		return nil, fmt.Errorf("a record's size must be from %d bytes to %d MiB, not %d bytes", MinSize, MaxSize>>20, size)
	}
	random := source{rand.New(rand.NewPCG(seed, 0))}
	record := &Record{
		ID:    random.digits(7),
		Time:  time.Date(2025, time.January, 1, 0, 0, random.IntN(365*24*60*60), 0, time.UTC),
		Buyer: Buyer{Name: names[random.IntN(len(names))]},
		Tags:  map[string]string{"via": "web"},
		Items: []Item{{SKU: random.sku(), Count: 1}},
	}

	room := size - jsonSize(record)
	// fits claims room for one more field or element: its comma, its key if any, and its value.
	fits := func(key string, value any) bool {
		need := len(",") + jsonSize(value)
		if key != "" {
			need += len(`"":`) + len(key)
		}
		if need > room {
			return false
		}
		room -= need
		return true
	}
	if account := random.digits(10); fits("account", account) {
		record.Buyer.Account = account
	}
	for item := random.item(); fits("", item); item = random.item() {
		record.Items = append(record.Items, item)
		if len(record.Items)%itemsPerTag == 0 {
			key := random.word() + strconv.Itoa(len(record.Tags))
			value := random.word()
			if fits(key, value) {
				record.Tags[key] = value
			}
		}
	}
	// What is left is less than one item.
	if fits("note", "") {
		record.Note = random.phrase(room)[:room]
	}
	return record, nil
}

func jsonSize(value any) int {
	text, _ := json.Marshal(value) // a record holds nothing that JSON cannot
	return len(text)
}

type source struct{ *rand.Rand }

// digits returns a number with n decimal digits.
func (s source) digits(n int) int64 {
	minimum := int64(1)
	for range n - 1 {
		minimum *= 10
	}
	return minimum + s.Int64N(9*minimum)
}

func (s source) word() string { return words[s.IntN(len(words))] }

func (s source) phrase(length int) string {
	parts := make([]string, length)
	for i := range parts {
		parts[i] = s.word()
	}
	return strings.Join(parts, " ")
}

func (s source) sku() string { return fmt.Sprintf("%c%d", 'A'+s.IntN(26), s.digits(5)) }

func (s source) item() Item {
	return Item{SKU: s.sku(), Count: 1 + s.Int32N(12), Title: s.phrase(2 + s.IntN(2)), Cents: s.digits(3 + s.IntN(3))}
}
