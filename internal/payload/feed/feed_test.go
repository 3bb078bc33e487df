package feed

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"rpclab/internal/testserver/seeded"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// grid returns the header and the text of every cell.
func grid(table *Table) [][]string {
	rows := [][]string{table.Columns()}
	for row := range table.Len() {
		var cells []string
		for column := range rows[0] {
			cells = append(cells, table.Cell(row, column).Text)
		}
		rows = append(rows, cells)
	}
	return rows
}

func expectGrid(t *testing.T, name, content string, want [][]string) {
	t.Helper()
	table, err := Load(write(t, name, content))
	if err != nil {
		t.Errorf("%q: %v", content, err)
	} else if got := grid(table); !reflect.DeepEqual(got, want) {
		t.Errorf("%q: got %q, want %q", content, got, want)
	}
}

func TestTableAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name\n007,Zoë\n9007199254740993,\"a,b\"\n"
	const semicolons = "id;name\n007;Zoë\n9007199254740993;a,b\n"
	tabs := strings.ReplaceAll(semicolons, ";", "\t")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tabs)
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{
		clean, semicolons, tabs, utf16,
		"\ufeff" + clean,
		strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, "\n", "\r\r\n"),
		strings.ReplaceAll(clean, "\n", ",,\n"),
		strings.ReplaceAll(clean, "\n", "\n,\n \n"),
		"sep=;\r\n" + semicolons,
		"sep=|\n" + strings.ReplaceAll(semicolons, ";", "|"),
		"Customers\n" + clean,
		"Customers,\n,\n" + clean,
		"Customers, March\n" + semicolons,
		"# Exported: 2024-01-02\n# Source: shop\n" + clean,
		" id , name\n007 ,\u00a0Zoë \n9007199254740993, \"a,b\"\n",
		",id,name\n0,007,Zoë\n1,9007199254740993,\"a,b\"\n",
		"Exported,today,\n,id,name\n,007,Zoë\n,9007199254740993,\"a,b\"\n",
	} {
		expectGrid(t, "f.csv", content, [][]string{{"id", "name"}, {"007", "Zoë"}, {"9007199254740993", "a,b"}})
	}
}

func TestOneColumn(t *testing.T) {
	for _, content := range []string{
		"id\na\n007\n",
		"id\n\na\n007\n",
		"id;\na;\n007;\n",
		"id,,\na,,\n007,,\n",
		"sep=,\nid\na\n007\n",
		"Our customers\n\"\"\nid\na\n007\n",
		"# Exported today\n# by the shop\nid\na\n007\n",
	} {
		expectGrid(t, "f.csv", content, [][]string{{"id"}, {"a"}, {"007"}})
	}
	expectGrid(t, "f.csv", "User ID\na\nb\n", [][]string{{"User ID"}, {"a"}, {"b"}})
	expectGrid(t, "f.csv", "agent\nA (X11; Linux)\nB (Mac; Intel)\n", [][]string{{"agent"}, {"A (X11; Linux)"}, {"B (Mac; Intel)"}})
	expectGrid(t, "f.tsv", "name\nSmith, J\nDoe, J\n", [][]string{{"name"}, {"Smith, J"}, {"Doe, J"}})
}

func TestSeparatorsInsideCells(t *testing.T) {
	expectGrid(t, "f.csv", "id,tags\n1,a;b;c\n2,d;e;f\n", [][]string{{"id", "tags"}, {"1", "a;b;c"}, {"2", "d;e;f"}})
	expectGrid(t, "f.csv", "id;price\n1;1,5\n2;2,5\n", [][]string{{"id", "price"}, {"1", "1,5"}, {"2", "2,5"}})
	expectGrid(t, "f.tsv", "a\tb\tc\n1\t\t3\n\t\t\" x \"\n", [][]string{{"a", "b", "c"}, {"1", "", "3"}, {"", "", " x "}})
}

func TestQuotedCellsSurvive(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "separator")
		want := [][]string{{"id", "a", "b"}}
		text := strings.Join(want[0], separator) + "\n"
		cell := rapid.StringOf(rapid.SampledFrom([]rune("aé0 ,;\t\n\"{#")))
		for i := range rapid.IntRange(1, 6).Draw(t, "rows") {
			row := []string{fmt.Sprint(i), cell.Draw(t, "a"), cell.Draw(t, "b")}
			want = append(want, row)
			text += row[0]
			for _, cell := range row[1:] {
				text += separator + `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			text += "\n"
		}
		table, err := parse([]byte(text), ".csv")
		if err != nil {
			t.Fatal(err)
		}
		if got := grid(table); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAnyTextGivesATableOrOneLine(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "1", " ", ",", ";", "\t", "\n", "\r", `"`, "#", "\u00a0", "sep=;\n", `{"a":1}`})
	seeded.Check(t, func(t *rapid.T) {
		table, err := parse([]byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")), "")
		if err != nil && strings.Contains(err.Error(), "\n") || err == nil && len(grid(table)) < 2 {
			t.Fatalf("got %v, %v", table, err)
		}
	})
}

func TestJSONLinesKeepTheirTypes(t *testing.T) {
	table, err := Load(write(t, "rows.txt", "\ufeff"+`{"id": 9007199254740993, "s": "12", "x": {"a": [1.10]}}`+"\r\n\n"+`{"s": "a\"\u00e9", "id": null, "new": true}`))
	if err != nil {
		t.Fatal(err)
	}
	want := [][]Value{
		{{"9007199254740993", JSON}, {"12", String}, {`{"a": [1.10]}`, JSON}, {"", Absent}},
		{{"", Null}, {`a"é`, String}, {"", Absent}, {"true", JSON}},
	}
	if got := table.Columns(); table.Len() != 2 || !reflect.DeepEqual(got, []string{"id", "s", "x", "new"}) {
		t.Fatalf("%d rows of %q", table.Len(), got)
	}
	for row, cells := range want {
		for column, cell := range cells {
			if got := table.Cell(row, column); got != cell {
				t.Errorf("cell %d,%d is %v, want %v", row, column, got, cell)
			}
		}
	}
	for column, want := range []int{-1, -1, 1, 0} {
		if row, ok := table.FirstAbsent(column); ok != (want >= 0) || ok && row != want {
			t.Errorf("column %d: first absent in row %d (%v), want %d", column, row, ok, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	var wide strings.Builder
	for i := range maxColumns + 1 {
		fmt.Fprintf(&wide, "{\"k%d\":1}\n", i)
	}
	for _, c := range []struct{ name, content, want string }{
		{"f.csv", " \n", "empty"},
		{"f.csv", ",,\n", "no header"},
		{"f.csv", "id,name\n", "no rows below the header on line 1"},
		{"f.csv", "id,id\n1,2\n", `line 1, the header, has the column "id" twice`},
		{"f.csv", "id,name\n1,a\n2,b,c\n3,d\n", "line 3 has 3 cells, but the header on line 1 has 2"},
		{"f.csv", "id,name\n1,\"a\nb\"\n2\n", "line 4 has only 1 of the 2 cells"},
		{"f.csv", "id,name\n1,a\nid,name\n2,b\n", "line 3 repeats the header"},
		{"f.csv", "id,name\n1,a\n2,\"b\n3,c\n", "line 3 has a quoted cell that is not closed"},
		{"f.csv", "id,name\n1,\"5\" disk\n2,\"b\"\n", "line 2 has a quoted cell that is not closed, or has text after"},
		{"f.csv", "id,weight\n,kg\n1,20\n", "line 2 looks like a row of units"},
		{"f.csv", "id,weight\n1,20\n2,5\nTotal,25\n", "line 4 holds the totals"},
		{"f.csv", "id,name\n1,a\n2,Zo\xeb\n", "line 3 is not UTF-8"},
		{"f.xlsx", "PK\x03\x04\x14\x00", "line 1 has a NUL byte"},
		{"f.jsonl", "[{\"a\":1}]\n[{\"a\":2}]", "line 1: an array"},
		{"f.json", "[\n{\"a\":1},\n7]", "line 3: not an object"},
		{"f.json", "[\n{\"a\":1},\n]", "line 3: invalid character"},
		{"f.json", "[]", "the array is empty"},
		{"f.jsonl", "{\"a\":1}\n\n{\"a\":1,}", "line 3: invalid character"},
		{"f.jsonl", "{\n\"a\":1\n}", "one whole object on each line"},
		{"f.jsonl", "{\"a\":1}\n7", "line 2: not an object"},
		{"f.jsonl", `{"a":1,"a":2}`, `line 1 has the key "a" twice`},
		{"f.jsonl", wide.String(), "line 10001: more than the limit of 10000 columns"},
	} {
		_, err := Load(write(t, c.name, c.content))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestLargeFileIsRefusedUnread(t *testing.T) {
	path := write(t, "f.csv", "")
	if err := os.Truncate(path, largestFile+1); err != nil {
		t.Skip(err)
	}
	var err error
	if spent := allocated(func() { _, err = Load(path) }); spent > 1<<20 || err == nil || !strings.Contains(err.Error(), "limit of 1 GiB") {
		t.Errorf("got %v after allocating %d bytes", err, spent)
	}
}

func TestMemoryFollowsTheFile(t *testing.T) {
	// Every line has a key of its own, so a cell for each row and column would take gigabytes.
	var sparse strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&sparse, "{\"key%d\": \"a value of some length, as real ones have\"}\n", i%maxColumns)
	}
	for name, content := range map[string]string{"f.csv": customers(20_000), "f.jsonl": sparse.String()} {
		path := write(t, name, content)
		var err error
		if spent := allocated(func() { _, err = Load(path) }); err != nil || spent > 10*uint64(len(content)) {
			t.Errorf("%s: got %v after allocating %d bytes for %d", name, err, spent, len(content))
		}
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func customers(rows int) string {
	var text bytes.Buffer
	records := [][]string{{"id", "email", "city"}}
	for i := range rows {
		records = append(records, []string{fmt.Sprint(i), fmt.Sprintf("user%d@shop.test", i), "Paris, TX"})
	}
	_ = csv.NewWriter(&text).WriteAll(records) // a buffer takes every write
	return text.String()
}

func BenchmarkLoad(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			content := customers(rows)
			path := write(b, "f.csv", content)
			b.SetBytes(int64(len(content)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
