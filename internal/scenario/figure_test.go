package scenario

import "testing"

func TestAMetricThatCouldHaveNoVerdictIsRefused(t *testing.T) {
	const a, b = "http://localhost:1/", "http://localhost:2/"
	refused(t, []string{a, "--figure=p95"}, "--figure", "nothing to compare")
	refused(t, []string{a, b, "--figure=read.p95"}, "--figure", `no call named "read"`)
	refused(t, []string{a, b, "--figure=suxcess_p99"}, "--figure", `"success_p99"`)

	inFolder(t, "s.yaml", "url: "+a+"\nfigure: p95\n") // a file serves other commands too
	equal(t, "figures", len(mustRead(t, "s.yaml").Rules.Metrics), 1)
}
