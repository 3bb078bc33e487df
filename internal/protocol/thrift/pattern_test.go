package thrift

import (
	"bytes"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver/seeded"
)

func TestPatternAgreesWithTheLibrarysEncoding(t *testing.T) {
	// The fields are not in the schema's order.
	const template = `{"item": {"brief": %s, "ratio":%s, "lists": {%s: [%s, %s]}, "name": %s, "flag": %s, "blob": %s, "color": %s,
		"marks": [[{"id": %s}, true]], "child": {"name": %s}}}`
	first := []any{"7", "0.5", `"1"`, "7", "7", `"a"`, "true", `"AA=="`, `"RED"`, "7", `""`}
	others := rapid.OneOf(
		rapid.StringMatching(`-?[1-9][0-9]{0,3}|"[A-Z]{4}"|"-?[0-9]{1,2}"`),
		rapid.StringMatching(`[0-9]{1,20}(\.5|e2)?|"(\\[n"\\]|\\u00e9|[a-cé<,]){0,200}"`),
		rapid.SampledFrom([]string{"", "null", "false", `"GREEN"`, "7,8", "{}", `"a`, `"\"`, "\"\xff\"", " 7", "07", `"NaN"`}),
	)
	for codec := range factories {
		c := protocoltest.Harness{T: t, Driver: Driver}.Client("thrift://127.0.0.1:1/Shop/put", asKeys([]string{"codec", codec})...).(*tcpClient)
		k, w, followed := c.kinds[0], newWriter(c.codec), 0
		if _, _, err := w.message(k, fmt.Appendf(nil, template, first...)); err != nil {
			t.Fatal(err)
		}
		seeded.Check(t, func(t *rapid.T) {
			for range 10 {
				values := append([]any(nil), first...)
				for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(first)-1), 1, 3).Draw(t, "places") {
					values[i] = others.Draw(t, "value")
				}
				data := fmt.Appendf(nil, template, values...)
				if _, ok := w.follow(w.patterns[k], data); ok {
					followed++
				}
				want, wantHead, wantErr := newWriter(c.codec).encode(k, data, nil)
				if got, head, err := w.message(k, data); !bytes.Equal(got, want) || head != wantHead || fmt.Sprint(err) != fmt.Sprint(wantErr) {
					t.Fatalf("%s: got %q and %v, want %q and %v", data, got, err, want, wantErr)
				}
			}
		})
		if followed == 0 {
			t.Errorf("%s: no request followed the pattern", codec)
		}
	}
}
