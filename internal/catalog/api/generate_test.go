package api

import (
	"encoding/json"
	"reflect"
	"testing"

	"rpclab/internal/testserver/seeded"

	"pgregory.net/rapid"
)

func checkRecord(t rapid.TB, size int, seed uint64) {
	record, err := Generate(size, seed)
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(record)
	if err != nil {
		t.Fatal(err)
	}
	if len(text) > size || len(text) < size-10 {
		t.Errorf("asked for %d bytes, got %d", size, len(text))
	}
	if record.ID == 0 || record.Time.IsZero() || record.Buyer.Name == "" || len(record.Tags) == 0 || len(record.Items) == 0 {
		t.Errorf("a kind of field is missing from %.200s", text)
	}
	if len(record.Note) > 100 || len(record.Items) < size/128 || len(record.Tags) < size/512 {
		t.Errorf("%d bytes come from %d items, %d tags and a note of %d", size, len(record.Items), len(record.Tags), len(record.Note))
	}
}

func TestGenerateFillsTheSizeWithStructure(t *testing.T) {
	checkRecord(t, MinSize, 1)
	checkRecord(t, 2<<20, 1)
	seeded.Check(t, func(t *rapid.T) {
		checkRecord(t, rapid.IntRange(MinSize, 20_000).Draw(t, "size"), rapid.Uint64().Draw(t, "seed"))
	})
}

func TestGenerateFollowsTheSeed(t *testing.T) {
	first, _ := Generate(1000, 1)
	again, _ := Generate(1000, 1)
	other, _ := Generate(1000, 2)
	if !reflect.DeepEqual(first, again) {
		t.Error("one seed gave two records")
	}
	if reflect.DeepEqual(first, other) {
		t.Error("two seeds gave one record")
	}
}
