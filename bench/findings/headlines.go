package main

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/report/markdown"
)

// headline is a question that opens the page. The first sentence of its topic answers it, and is a comparison.
type headline struct{ question, topic string }

var headlines = []headline{
	{"Is gRPC faster than REST?", "protocols"},
	{"Which runtime serves gRPC fastest?", "runtimes"},
	{"What does a proxy on the server's cores cost?", "proxies"},
	{"What does TLS cost?", "tls"},
	{"What does a new connection cost?", "connections"},
	{"What does middleware cost?", "middleware"},
	{"Does pushing back help under overload?", "load-shedding"},
	{"Which JVM collector pauses least?", "jvm-gc"},
	{"How much memory does a connection take?", "idle-connections"},
	{"Is profile-guided optimization worth it?", "pgo"},
}

// answered is a headline with the result that answers it.
type answered struct {
	headline
	comparison
	finding finding
}

// answeredBy keeps the headlines whose topics are among these.
func answeredBy(all []finding) (found []answered) {
	for _, h := range headlines {
		if i := slices.IndexFunc(all, func(f finding) bool { return f.name == h.topic }); i >= 0 {
			found = append(found, answered{h, all[i].answer[0].(comparison), all[i]})
		}
	}
	return found
}

// opening is the list of answers and, if none is missing, their chart.
func opening(all []finding) (blocks []string, err error) {
	var items []string
	for i, a := range answeredBy(all) {
		text, err := a.say(a.finding.Result)
		if err != nil {
			return nil, err
		}
		items = append(items, fmt.Sprintf("%d. **[%s](#%s)** %s", i+1, markdown.Escape(a.question), a.topic, markdown.Escape(text)))
	}
	if len(items) < len(headlines) {
		return []string{strings.Join(items, "\n")}, nil
	}
	return []string{"## Ten answers", strings.Join(items, "\n"), fmt.Sprintf("![%s](%s)", chartTitle, chartFile)}, nil
}
