package netrpc

import (
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
)

func TestUpdatedArgumentEqualsANewOne(t *testing.T) {
	others := rapid.SampledFrom([]string{"0", "78", "-7", "300", "1.5", `"7"`, `"AP8="`, `"é\n"`, `"2031-01-02T03:04:05Z"`, "null", "[]", "", "7,8"})
	for template, c := range map[string]struct {
		typ   any
		first []any
	}{
		` %s `: {0, []any{"7"}},
		`{"id": %s, "at": %s, "tags": {"a": %s}, "lines": [{"price": %s, "pair": [%s, 2]}], "raw": %s}`: {
			Order{}, []any{"7", `"2030-01-02T03:04:05Z"`, `"b"`, "7", "7", `""`},
		},
		`{"id": %s, "ID": %s, "raw": [%s]}`: {Order{}, []any{"7", "7", "7"}},
	} {
		a, updated := argument{typ: reflect.TypeOf(c.typ)}, 0
		if _, err := a.from(fmt.Appendf(nil, template, c.first...)); err != nil {
			t.Fatal(err)
		}
		seeded.Check(t, func(t *rapid.T) {
			values := append([]any(nil), c.first...)
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(values)-1), 1, 2).Draw(t, "places") {
				values[i] = others.Draw(t, "value")
			}
			data := fmt.Appendf(nil, template, values...)
			want, wantErr := decodeJSON(data, a.typ)
			got, err := a.from(data)
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(got.Interface(), want.Interface()) {
				t.Fatalf("%s: got %+v and %v, want %+v and %v", data, got, err, want, wantErr)
			}
			if got.UnsafeAddr() == a.value.UnsafeAddr() {
				updated++
			}
		})
		if updated == 0 {
			t.Errorf("%s: no argument was updated in place", template)
		}
	}
}
