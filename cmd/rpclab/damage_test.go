package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/compat/imported"
	"rpclab/internal/report/terminal"
	"rpclab/result"
)

// fill gives every field a value, so that a damaged result reaches each part of each report.
func fill(v reflect.Value, depth int) {
	switch p := v.Addr().Interface().(type) {
	case *result.Histogram:
		p.Record(time.Millisecond)
		return
	case *result.Requests:
		*p = result.Requests{Sent: 1, OK: 1}
		return
	case *result.Role:
		*p = result.RoleRun
		return
	case *time.Time, **result.Source, **result.Benchmark:
		return
	}
	switch kind := v.Kind(); {
	case depth > 14:
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), depth+1)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth+1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth+1)
	case kind == reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		item := reflect.New(v.Type().Elem()).Elem()
		fill(key, depth)
		fill(item, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, item)
	case kind == reflect.String:
		v.SetString("a")
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

// damages lists the ways to change one value of a JSON document, in an order that depends only on it.
func damages(path string, value any, set func(any)) (all []func() string) {
	others := []any{nil}
	switch value := value.(type) {
	case float64:
		others = []any{0, -1, 1e-300, 1e9, int64(9e18), 1e308}
	case string:
		others = []any{"", "\x1b[2J\n=x", string(result.RoleSearch), string(result.RoleProfile), result.OpenLoop}
	case bool:
		others = []any{!value}
	case []any:
		others = append(others, []any{}, []any{nil}, slices.Concat(value, value))
		for i := range value {
			all = append(all, damages(path, value[i], func(v any) { value[i] = v })...)
		}
	case map[string]any:
		others = append(others, map[string]any{})
		for _, key := range slices.Sorted(maps.Keys(value)) {
			all = append(all, damages(path+"."+key, value[key], func(v any) { value[key] = v })...)
		}
	}
	for _, other := range others {
		all = append(all, func() string { set(other); return fmt.Sprintf("%s = %.40q", path, fmt.Sprint(other)) })
	}
	return all
}

// drawAll draws a file in every way, and reports whether it could be read.
func drawAll(t *testing.T, text []byte, what []string) bool {
	defer func() {
		if fault := recover(); fault != nil {
			t.Errorf("with %s: %v\n%s", what, fault, debug.Stack())
		}
	}()
	defer time.AfterFunc(patience, func() { panic(fmt.Sprint("a report hangs with ", what)) }).Stop()
	var files [3]imported.File
	for i := range files {
		r, err := imported.Decode("x", text)
		if err != nil {
			return false
		}
		files[i] = imported.File{Name: fmt.Sprint(i), Result: r}
	}
	draw := func(r *result.Result, err error) {
		if err != nil {
			return
		}
		var page strings.Builder
		_ = terminal.Report(&page, r)
		if strings.Contains(page.String(), "\x1b") {
			t.Errorf("with %s, an escape reaches the terminal", what)
		}
		for _, write := range formats {
			_ = write(io.Discard, r)
		}
	}
	draw(files[0].Result, nil)
	draw(files[0].Result, cost.Price(files[0].Result, cost.Examples()))
	draw(verdict.Diff(verdict.Stored(files[1]), verdict.Stored(files[2]), verdict.Rules{}))
	draw(imported.Beside(files[1:]))
	return true
}

// mutate draws that many damaged copies of a file, and returns how many could be read.
func mutate(t *testing.T, text []byte, replicas int) (read int) {
	random := rand.New(rand.NewPCG(1, 2))
	for range replicas {
		var document any
		_ = json.Unmarshal(text, &document)
		all := damages("", document, func(any) {})
		var what []string
		for range 4 {
			what = append(what, all[random.IntN(len(all))]())
		}
		if damaged, _ := json.Marshal(document); drawAll(t, damaged, what) {
			read++
		}
	}
	return read
}

func filledResult(rounds int) []byte {
	var r result.Result
	fill(reflect.ValueOf(&r).Elem(), 0)
	h := r.Trials[0].Held
	h.Asked, h.Opened = 5, 3 // so that its counts add up
	r.Complete, r.Trials = true, slices.Repeat(r.Trials, rounds)
	text, _ := json.Marshal(r)
	return text
}

func TestADamagedResultIsDrawnOrRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
	ghz, _ := os.ReadFile(inCheckout("internal/compat/imported/testdata/ghz.json"))
	bench, _ := imported.Decode("x", []byte(benchmarks(1, 100, 101)))
	var stored strings.Builder
	_ = bench.Encode(&stored)
	for name, text := range map[string][]byte{"one trial": filledResult(1), "two": filledResult(2), "ghz": ghz, "benchmarks": []byte(stored.String())} {
		wantAtLeast(t, "the copies of "+name+" that could be read", mutate(t, text, 25), 1)
	}
}
