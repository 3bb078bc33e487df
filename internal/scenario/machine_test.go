package scenario

import (
	"fmt"
	"strings"
	"testing"
)

func TestRequirementsAddUp(t *testing.T) {
	var got []string
	for _, r := range fromYAML(t, at+"require: {Cores: 4}", "--require=max_steal=1%").Require {
		got = append(got, r.Name+"="+r.Value)
	}
	equal(t, "the requirements", got, []string{"cores=4", "max-steal=1%"})
}

func TestPinning(t *testing.T) {
	target := fromYAML(t, "stack: grpc-protobuf\ncpus: [6, '0-2,1']\nnuma-node: 0").Targets[0]
	equal(t, "the CPUs", target.CPUs, []int{0, 1, 2, 6})
	equal(t, "the node", target.NUMANode, new(0))
	equal(t, "the node by default", mustRead(t, "grpc-protobuf").Targets[0].NUMANode, nil)
}

func TestAServiceCanBeAStack(t *testing.T) {
	s := fromYAML(t, "url: http://127.0.0.1:${port.back}\nseed: 7\nservices:\n  back: {stack: http-json, set: {Slots: 4}, cpus: 2-3, numa-node: 1}")
	target, err := s.Resolve(0, func() (int, error) { return 4321, nil })
	if err != nil {
		t.Fatal(err)
	}
	back := target.Services[0]
	equal(t, "the command", strings.Join(back.Start.Args, " "), "rpclab serve http-json --listen 127.0.0.1:4321 --set slots=4 --seed 7")
	equal(t, "the address", target.Groups[0].Addresses, []string{"127.0.0.1:4321"})
	equal(t, "the pinning", fmt.Sprint(back.CPUs, *back.NUMANode), "[2 3] 1")
}

func TestErrorsAboutTheMachine(t *testing.T) {
	for text, words := range map[string]string{
		"require: {coers: 4}": `nearest is "cores"`, "require: {cores: many}": "whole number", "require: cores": "NAME=VALUE",
		"cpus: 0": "needs a start", "cpus: []\nstart: x": "no CPU", "cpus: 3-1\nstart: x": "3-1", "numa-node: -1\nstart: x": "not between",
		"services: {a: {stack: grcp-protobuf}}":                 `nearest is "grpc-protobuf"`,
		"services: {a: {stack: grpc-protobuf, start: x}}":       "or else a stack",
		"services: {a: {start: x, set: {slots: 1}}}":            "or else a stack",
		"services: {a: {stack: grpc-protobuf, set: {slot: 1}}}": `no setting "slot"`,
	} {
		inFolder(t, "s.yaml", at+text)
		refused(t, []string{"s.yaml"}, "s.yaml:2:", words)
	}
}
