package result

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ShardFile is a shard's stored result.
type ShardFile struct {
	Name string
	// Read returns its text, each time that it is called.
	Read func() ([]byte, error)
}

// MergeShards adds up the files as a Merger does, holding one at a time. Their order does not matter:
// it first looks in each for which shard it is and when it began.
func MergeShards(files []ShardFile) (*Result, error) {
	type placed struct {
		ShardFile
		index int
	}
	if len(files) == 0 {
		return nil, errors.New("there is no shard to merge")
	}
	var m Merger
	order := make([]placed, len(files))
	for i, file := range files {
		text, err := file.Read()
		if err != nil {
			return nil, err
		}
		index, began := glance(text)
		order[i] = placed{file, index}
		if !began.IsZero() && (m.Origin.IsZero() || began.Before(m.Origin)) {
			m.Origin, m.originName = began, file.Name
		}
	}
	slices.SortFunc(order, func(a, b placed) int { return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.Name, b.Name)) })
	for _, file := range order {
		text, err := file.Read()
		if err != nil {
			return nil, err
		}
		r, err := Decode(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		if err := m.Add(file.Name, r); err != nil {
			return nil, err
		}
	}
	return m.Result(), nil
}

// glance returns a shard's index and when its trial began, and stops there, ahead of most of the text.
// Faults are left for Decode to name. What is no shard has the index -1, and so is refused first.
func glance(text []byte) (index int, began time.Time) {
	d := json.NewDecoder(bytes.NewReader(text))
	opens := func(want json.Delim) bool {
		token, _ := d.Token()
		return token == want
	}
	// seek passes over an object's members until it has read that key.
	seek := func(key string) bool {
		for d.More() {
			if token, err := d.Token(); token == key {
				return true
			} else if err != nil || d.Decode(new(json.RawMessage)) != nil {
				break
			}
		}
		return false
	}
	var shard Shard
	if !opens('{') || !seek("shard") || d.Decode(&shard) != nil {
		return -1, began
	}
	if seek("trials") && opens('[') && opens('{') && seek("started_at") {
		_ = d.Decode(&began)
	}
	return shard.Index, began
}
