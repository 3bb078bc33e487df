package catalog

import (
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"rpclab/internal/catalog/api"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// pairs reads settings that are written KEY=VALUE.
func pairs(settings ...string) map[string]string {
	all := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		all[name] = value
	}
	return all
}

func stack(name string) Stack {
	s, ok := Find(name)
	if !ok {
		panic("there is no stack " + name)
	}
	return s
}

func TestRequestsFollowTheSeed(t *testing.T) {
	for _, s := range All() {
		for _, call := range s.Calls() {
			if !reflect.DeepEqual(must(s.Request("host:1", call, 5000, 7)), must(s.Request("host:1", call, 5000, 7))) {
				t.Errorf("one seed gave %s two requests for %s", s.Name, call)
			}
		}
	}
}

func TestRequestRefusesBadInput(t *testing.T) {
	for _, c := range []struct {
		call string
		size int
		want string
	}{
		{"bidi-stream", 1000, "it has record, echo"},
		{"record", 127, "from 128 bytes to 16 MiB"},
		{"record", 1 << 30, "from 128 bytes to 16 MiB"},
	} {
		if _, err := stack("http-json").Request("host:1", c.call, c.size, 1); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %d bytes: got %v, want %q", c.call, c.size, err, c.want)
		}
	}
}

func TestNetRPCSpellsItsTypes(t *testing.T) {
	for call, newRequest := range api.Unary {
		message := newRequest()
		want := map[string]string{
			"arg-type": typeExpression(reflect.TypeOf(message)), "reply-type": typeExpression(reflect.TypeOf(message.Answer())),
		}
		if got := must(stack("netrpc").Request("host:1", call, 1000, 1)).Keys; !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// typeExpression spells a type without its package's names, and without pointers, which gob ignores.
func typeExpression(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeExpression(t.Elem())
	case kind == reflect.Slice:
		return "[]" + typeExpression(t.Elem())
	case kind == reflect.Struct && t != reflect.TypeFor[time.Time]():
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+typeExpression(field.Type))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return t.String()
}

func TestTheManualNamesEveryStack(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/stacks.md")))
	for _, s := range All() {
		if !strings.Contains(manual, "| `"+s.Name+"` |") {
			t.Errorf("docs/stacks.md has no row for %s", s.Name)
		}
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	s := Stack{needs: new(daemon("rpclab-absent", "its-package"))}
	err := s.Available()
	if err == nil || !strings.Contains(err.Error(), "rpclab-absent") || runtime.GOOS == "linux" &&
		!strings.Contains(err.Error(), "apt-get install rpclab-absent") {
		t.Errorf("got %v", err)
	}
}
