package keys

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
)

func TestValuesHoldOneOfAFamilyAndNeverChange(t *testing.T) {
	small := Declare(Integer(0, 9), Key{Name: "small", Family: "size", Default: "3"})
	large := Declare(Integer(0, 99), Key{Name: "large", Family: "size"})
	first := small.Set(nil, 0)
	second := large.Set(first, 50)
	got := fmt.Sprint(small.In(nil), small.In(first), small.In(second), large.In(first), large.In(second), large.Set(second, 0) == nil)
	if want := "3 0 3 0 50 true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHelpHasTheCommandsDefault(t *testing.T) {
	key := Key{Help: "trials", Default: "1", In: map[Commands]Use{Compare: {Default: "6"}, Advise: {Help: "each", Unset: "enough"}}}
	for command, want := range map[Commands]string{Run: "trials (1)", Compare: "trials (6)", Advise: "each (enough)"} {
		if got := key.HelpIn(command); got != want {
			t.Errorf("%s has %q, want %q", command, got, want)
		}
	}
}

func TestGoValuesAreReadBackExactly(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Range(1, int64(Longest)).Draw(t, "d"))
		n := rapid.Float64Range(0, 1e9).Draw(t, "n")
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "text"))
		var v Value
		sent, _ := json.Marshal(Of([]any{d, n, text}))
		if err := json.Unmarshal(sent, &v); err != nil {
			t.Fatal(err)
		}
		gotD, _ := Duration.Read(nil, v.List[0])
		gotN, _ := ParseNumber(v.List[1].Text, true, 1e9)
		gotText, _ := Text.Read(nil, v.List[2])
		if gotD != d || gotN != n || gotText != text {
			t.Fatalf("got %v, %v and %q", gotD, gotN, gotText)
		}
	})
}

func TestFromLeavesTheOriginalAlone(t *testing.T) {
	v := Of(map[string]any{"a": map[string]int{"b": 1, "c": 2}})
	placed := v.From("there")
	placed.Find("a").Delete("b")
	placed.Find("none").Put("b", 1)
	if got := fmt.Sprint(v.Plain(), v.Find("a", "c").Where, placed.Plain(), placed.Find("a", "c").Where); got != "map[a:map[b:1 c:2]]map[a:map[c:2]]there" {
		t.Error(got)
	}
}

func TestDifferences(t *testing.T) {
	type object = map[string]any
	target := func(keys object) object { return object{Targets: object{"a": keys}} }
	for _, c := range []struct {
		a, b object
		want string
	}{
		{object{"rate": "1000000", "then": "a", "seed": 1}, object{"rate": 1e6, "then": []string{"a"}, "seed": 2}, ""},
		{object{"rate": 1}, object{"think": "1s"}, "rate think"},
		{target(object{"seed": 1, "rate": 1}), target(object{"rate": 2}), "targets.a.rate"},
		{object{"header": []string{"a b"}}, object{"header": []string{"a", "b"}}, "header"},
		{object{Targets: object{"seed": object{"rate": 1}}}, object{Targets: object{"seed": object{}}}, "targets.seed.rate"},
		{object{Calls: object{"seed": 1}}, object{Calls: object{}}, "calls.seed"},
	} {
		if got := strings.Join(Differences(c.a, c.b, "seed"), " "); got != c.want {
			t.Errorf("%v and %v differ in %q, want %q", c.a, c.b, got, c.want)
		}
	}
}

// FuzzParse requires that a document is refused with its name, or else can be written as JSON and sent.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: [1, {b: c}]", "a: &x {b: 1}\nc: {<<: *x}", `{"a": [1e400, null, "\ud83d"]}`, "a: {b:c}", "\ta: 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse("doc", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "doc") {
				t.Errorf("refused with %q", err)
			}
			return
		}
		if _, err := json.Marshal([]any{v, v.Plain()}); err != nil {
			t.Error(err)
		}
	})
}
