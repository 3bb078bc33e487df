package main

import (
	"strings"
	"testing"

	"rpclab/internal/observe/host"
	"rpclab/internal/report/terminal"
)

func TestACheckupKeepsItsRemediesWhole(t *testing.T) {
	command := "echo max | sudo tee /" + strings.Repeat("a", 100)
	var page strings.Builder
	err := terminal.Write(&page, checkupSections(host.Checkup{Summary: "One concern.", Findings: []host.Finding{
		{Name: "cores", State: host.Fine, Value: "4"},
		{Name: "governor", State: host.Unknown, Reason: "no \x1b[2J"},
		{Name: "cpu-quota", State: host.Concern, Value: "1 of 4", Reason: "It pauses.", Remedy: command + "\n"},
	}})...)
	want := `cores           fine     4
governor        unknown  no \x1b[2J
cpu-quota       concern  1 of 4

cpu-quota       It pauses.
                $ ` + command + `\n

One concern.
`
	if err != nil || page.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, page.String(), want)
	}
}
