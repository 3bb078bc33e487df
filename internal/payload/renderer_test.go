package payload

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"rpclab/internal/payload/feed"
)

// bodies renders calls on several workers until each has made its share or a feed runs out.
func bodies(t *testing.T, request *Request, workers, calls int) map[int64]string {
	var (
		mu    sync.Mutex
		group sync.WaitGroup
		all   = map[int64]string{}
	)
	for range workers {
		group.Go(func() {
			r := request.NewRenderer()
			for range calls / workers {
				values, err := r.Draw(nil)
				if errors.Is(err, ErrExhausted) {
					return
				}
				body, err := r.Append(nil, request.Body, values, 0)
				if err != nil {
					t.Error(err)
				}
				mu.Lock()
				all[values.number] = string(body)
				mu.Unlock()
			}
		})
	}
	group.Wait()
	return all
}

func tally(all map[int64]string) map[string]int {
	counts := map[string]int{}
	for _, body := range all {
		counts[body]++
	}
	return counts
}

func TestRandomnessDependsOnlyOnSeedAndCall(t *testing.T) {
	feeds := map[string]Feed{"f": {table(t, "id\n1\n2\n3\n4\n"), "random"}}
	const template = `{{uuid}} {{.f.id}} {{randomBytes 5}}`
	run := func(seed uint64, template string, workers int) map[int64]string {
		return bodies(t, compile(t, NewSource(seed, feeds), Spec{Body: []byte(template)}), workers, 800)
	}
	one := run(7, template, 1)
	if len(tally(one)) != 800 {
		t.Errorf("only %d of 800 bodies differ", len(tally(one)))
	}
	if !maps.Equal(one, run(7, template, 8)) || !maps.Equal(one, run(7, interpreted(template), 8)) {
		t.Error("eight workers sent other bodies than one")
	}
	for _, body := range run(8, template, 1) {
		if slices.Contains(slices.Collect(maps.Values(one)), body) {
			t.Fatalf("two seeds share %s", body)
		}
	}
}

func TestPartsMessagesAndChainsDiffer(t *testing.T) {
	request := compile(t, NewSource(1, nil), Spec{
		Path: "{{uuid}}", Header: []Field{{"a", "{{uuid}}"}, {"A", "{{uuid}}"}}, Body: []byte("{{uuid}}"), BodyKind: Text,
	})
	r, seen := request.NewRenderer(), map[string]bool{}
	chain := new(Values)
	for _, earlier := range []*Values{chain, chain, nil} {
		values := draw(t, r, earlier)
		for _, part := range []Part{request.Path, request.Header[0].Part, request.Header[1].Part, request.Body} {
			for message := range 3 {
				id := render(t, r, part, values, message)
				if again := render(t, request.NewRenderer(), part, values, message); seen[id] || again != id {
					t.Errorf("%s: seen before: %v; rendered again: %s", id, seen[id], again)
				}
				seen[id] = true
			}
		}
	}
}

func TestRandomValuesAreEven(t *testing.T) {
	feeds := map[string]Feed{"f": {table(t, "id\na\nb\nc\n"), "random"}}
	for template, kinds := range map[string]int{`{{randomInt -1 4}}`: 5, `{{.f.id}}`: 3, `{{slice (randomString 6) 5}}`: 62} {
		counts := tally(bodies(t, compile(t, NewSource(1, feeds), Spec{Body: []byte(template)}), 1, 400*kinds))
		for body, count := range counts {
			if len(counts) != kinds || count < 320 || count > 480 { // four standard deviations
				t.Errorf("%s: %s is one of %d values, and came %d times", template, body, len(counts), count)
			}
		}
	}
}

func TestOrders(t *testing.T) {
	rows := table(t, "id\na\nb\nc\n")
	source := NewSource(1, map[string]Feed{"wraps": {rows, "sequential"}, "once": {rows, "once"}})
	wraps := compile(t, source, Spec{Body: []byte("{{.wraps.id}}"), BodyKind: Text})
	once := compile(t, source, Spec{Body: []byte("{{.once.id}}"), BodyKind: Text})
	if r := once.NewRenderer(); render(t, r, once.Body, r.Preview(), 0) != "a" {
		t.Error("the preview is not of the first row")
	}
	if got := bodies(t, wraps, 1, 4); !maps.Equal(got, map[int64]string{0: "a", 1: "b", 2: "c", 3: "a"}) {
		t.Errorf("sequential gave %v", got)
	}
	if got := tally(bodies(t, once, 4, 40)); !maps.Equal(got, map[string]int{"a": 1, "b": 1, "c": 1}) {
		t.Errorf("once gave %v", got)
	}
	if _, err := once.NewRenderer().Draw(nil); !errors.Is(err, ErrExhausted) || !strings.Contains(err.Error(), `feed "once"`) {
		t.Errorf("got %v", err)
	}
	if got := bodies(t, wraps, 1, 1); got[7] != "b" {
		t.Errorf("after 7 calls came %v", got)
	}
}

func TestChainCarriesItsValues(t *testing.T) {
	rows := table(t, "id\na\nb\n")
	source := NewSource(1, map[string]Feed{"both": {rows, "once"}, "late": {rows, "once"}, "x": {rows, ""}, "y": {rows, ""}})
	create := compile(t, source, Spec{Path: "/{{.both.id}}"})
	get := compile(t, source, Spec{
		Body:  []byte(`[{{counter}},{{.both.id}},{{.late.id}},{{.saved.order_id}},"{{.saved.name}}"]`),
		Saved: []string{"order-id", "name"},
	})
	creator, getter := create.NewRenderer(), get.NewRenderer()
	draw(t, creator, nil)
	first := draw(t, creator, nil)
	response := []byte("9007199254740993")
	first.Save("order-id", feed.Value{Text: unsafe.String(&response[0], len(response)), Kind: feed.JSON})
	clear(response)
	first.Save("name", feed.Value{Text: "old", Kind: feed.String})
	second := draw(t, getter, first)
	second.Save("name", feed.Value{Text: `n"ew`, Kind: feed.String})
	if got := render(t, getter, get.Body, draw(t, getter, second), 0); got != `[1,"b","a",9007199254740993,"n\"ew"]` {
		t.Errorf("got %s", got)
	}
	if got := render(t, getter, get.Body, getter.Preview(), 0); got != `[0,"a","a","1000","1000"]` {
		t.Errorf("the preview is %s", got)
	}
	if create.Path.UsesSaved() || !get.Body.UsesSaved() {
		t.Error("UsesSaved is wrong")
	}
}

func TestTimeIsTheCallsOrTheLaterMessages(t *testing.T) {
	const template = "{{now}} {{unix}} {{unixMilli}} {{unixNano}}"
	for _, template := range []string{template, interpreted(template)} {
		synctest.Test(t, func(t *testing.T) {
			request := compile(t, NewSource(1, nil), Spec{Body: []byte(template)})
			r := request.NewRenderer()
			values := draw(t, r, nil)
			time.Sleep(1500 * time.Millisecond)
			for message, want := range []string{
				`"2000-01-01T00:00:00.000Z" 946684800 946684800000 946684800000000000`,
				`"2000-01-01T00:00:01.500Z" 946684801 946684801500 946684801500000000`,
			} {
				if got := render(t, r, request.Body, values, message); got != want {
					t.Errorf("message %d is %s, want %s", message, got, want)
				}
			}
		})
	}
}

func TestFileIsReread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path := writeFile(t, filepath.Join(dir, "token.txt"), "\xff\xfeo\x00n\x00e\x00\r\x00\n\x00") // as PowerShell writes
		source := NewSource(1, nil)
		const template = `Bearer {{file "token.txt"}}`
		request := compile(t, source, Spec{Dir: dir, Header: []Field{{"a", template}, {"b", interpreted(template)}}})
		r := request.NewRenderer()
		expect := func(token string) {
			t.Helper()
			time.Sleep(rereadInterval)
			synctest.Wait()
			for _, header := range request.Header {
				if got := render(t, r, header.Part, draw(t, r, nil), 0); got != "Bearer "+token {
					t.Errorf("got %q, want the token %q", got, token)
				}
			}
		}
		expect("one")
		writeFile(t, path, " \n")
		expect("one")
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		expect("one")
		writeFile(t, path, "two\n")
		expect("two")
		source.Close()
		source.Close()
		writeFile(t, path, "three")
		expect("two")
		if got := source.Secrets(); !slices.Equal(got, []string{"one", "two"}) {
			t.Errorf("the secrets are %q", got)
		}
	})
}

const everyPlainAction = `{"a":"{{uuid}} {{now}} {{randomString 9}} {{randomBytes 9}}","b":[{{counter}},{{randomInt 0 9}},{{.userlist.id}},{{.j.s}}]}`

func TestStepsDoNotAllocate(t *testing.T) {
	request := compile(t, NewSource(1, testFeeds(t)), Spec{Body: []byte(everyPlainAction)})
	r := request.NewRenderer()
	values, buffer := draw(t, r, nil), make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(100, func() { _, _ = r.Append(buffer, request.Body, values, 0) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRender(b *testing.B) {
	const twoFields = `{"id":{{counter}},"name":"{{randomString 8}}"}`
	for _, c := range []struct {
		name, template string
		ghz            *GhzCall
	}{
		{"two fields", twoFields, nil},
		{"two fields under an if", underIf(twoFields), nil},
		{"two fields interpreted", interpreted(twoFields), nil},
		{"eight fields", everyPlainAction, nil},
		{"ghz", `{"id":{{.RequestNumber}},"name":"{{.UUID}}"}`, &GhzCall{}},
	} {
		b.Run(c.name, func(b *testing.B) {
			request := compile(b, NewSource(1, testFeeds(b)), Spec{Body: []byte(c.template), Ghz: c.ghz})
			r := request.NewRenderer()
			var buffer []byte
			b.ReportAllocs()
			for b.Loop() {
				values, err := r.Draw(nil)
				if err == nil {
					buffer, err = r.Append(buffer[:0], request.Body, values, 0)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
