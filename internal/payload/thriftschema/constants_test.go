package thriftschema

import (
	"encoding/json"
	"path/filepath"
	"testing"
)

const declarations = `
include "base.thrift"
enum Color { RED = 1, GREEN = 2 }
struct Point { 1: i32 x }
const map<Point, i32> BY_POINT = {{"x": 1}: 2}
const map<list<i32>, i32> BY_LIST = {[1, 2]: 3, [4]: 5};
const double ENDLESS = -1e999
/** A bell: ` + "\a" + ` */
const string BELL = "` + "\a" + `"
`

// naming are declarations that make the compiler's JSON generator fail.
const naming = `
const Point ORIGIN = {"x": 0} // const list<i32> IN_A_COMMENT = [
const list<Point> (note = "=") PATH = [{"x": 1}],
const Color USUAL = Color.GREEN
const list<i32> MORE = base.SOME;
typedef i32 Count
const Count FEW = 3
const i32 AS_FEW = FEW
const string QUOTE = "const # = \" ORIGIN"
`

func TestNoConstantGetsASchemaRefused(t *testing.T) {
	eachCompiler(t, func(t *testing.T) {
		for _, c := range []struct{ more, argument, wire string }{
			{"", `1: i32 a`, `{}`},
			{"", `1: map<Point, i32> a = {{"x": 1}: 2}`, `{"1":{"map":["rec","i32",1,{{"1":{"i32":1}}:2}]}}`},
			{"", `1: map<list<i32>, string> a = {[1]: "b"}`, `{"1":{"map":["lst","str",1,{["i32",1,1]:"b"}]}}`},
			{"", `1: double a = ENDLESS`, `{"1":{"dbl":"-Infinity"}}`},
			{"", `1: string a = BELL`, `{"1":{"str":"\u0007"}}`},
			{"", `1: list<i32> a = {}, 2: map<i32, i32> b = []`, `{"1":{"lst":["i32",0]},"2":{"map":["i32","i32",0,{}]}}`},
			// These are left to the server: they do not fit their types, or the dump rounds them out of range.
			{"", `1: i8 a = 200, 2: double b = 1.7976931348623157e308, 3: i32 c = 7`, `{"3":{"i32":7}}`},
			{naming, `1: i32 a = base.ONE, 2: string b = QUOTE`, `{"1":{"i32":1},"2":{"str":"const # = \" ORIGIN"}}`},
			{naming, `1: list<Point> a = PATH, 3: list<i32> c = base.SOME (x = "y"); 4: Color d = Color.RED`, `{"4":{"i32":1}}`},
		} {
			folder := filepath.Dir(write(t, "base.thrift", "const i32 ONE = 1 const list<i32> SOME = [ONE]"))
			file := write(t, "main.thrift", declarations+c.more+"service S { void f("+c.argument+") }")
			schema, err := Load(t.Context(), file, []string{folder})
			if err != nil {
				t.Errorf("%s: %v", c.argument, err)
				continue
			}
			if got, err := encode(find(t, schema, "f"), ""); got != c.wire {
				t.Errorf("%s: got %s, %v; want %s", c.argument, got, err, c.wire)
			}
			dump, err := schema.Export()
			if err == nil {
				schema, err = Load(t.Context(), write(t, "main.dump", string(dump)), nil)
			}
			if err != nil {
				t.Fatalf("%s: %v", c.argument, err)
			}
			if got, err := encode(find(t, schema, "f"), ""); got != c.wire {
				t.Errorf("%s, exported: got %s, %v; want %s", c.argument, got, err, c.wire)
			}
		}
	})
}

// FuzzRepair requires that a text is either made valid or left alone.
func FuzzRepair(f *testing.F) {
	for _, seed := range []string{`{"a": {[1, 2]: {{"x": -inf}: "\\"}}}`, "[\"\a\\\"\"]", `{"name": `, `{1}`, `[,]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := repair([]byte(text))
		if string(got) != text && (!json.Valid(got) || json.Valid([]byte(text))) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

// FuzzPrune requires that pruning only leaves tokens out.
func FuzzPrune(f *testing.F) {
	for _, seed := range []string{declarations, naming, "const =", "= const = [", "( const"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens := tokensOf(text)
		kept := (&pruner{dropped: map[string]bool{}}).without(tokens)
		for _, each := range tokens {
			if len(kept) > 0 && kept[0] == each {
				kept = kept[1:]
			}
		}
		if len(kept) > 0 {
			t.Errorf("%q gained %q", text, kept)
		}
	})
}
