package fleet

import (
	"bufio"
	"reflect"
	"strings"
	"testing"

	"rpclab/internal/keys"
	"rpclab/internal/scenario"
)

func TestAJobKeepsEveryByte(t *testing.T) {
	want := scenario.Input{
		Mode: scenario.Capacity, Targets: []string{"s.yaml"}, Files: map[string][]byte{"-": {0, 255}},
		Flags: []keys.Entry{keys.Flag("data", "\xff\n"), keys.Flag("header", "a: é", "b: \xfe")},
	}
	text, _ := EncodeJob(want)
	if got, err := ReadJob(StandardInput, bufio.NewReader(strings.NewReader(string(text)))); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}
}
