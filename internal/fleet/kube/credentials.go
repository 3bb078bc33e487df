package kube

import (
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/payload/feed"
	"rpclab/internal/scenario"
	"rpclab/internal/secret"
)

// isSecret reports whether a file may hold a credential, and so belongs in the Secret.
func isSecret(s *scenario.Scenario, need scenario.Need, content []byte) bool {
	switch need.Kind {
	case scenario.NeedScenario, scenario.NeedToken, scenario.NeedKey:
		return true
	case scenario.NeedProto, scenario.NeedProtoset:
		return false
	}
	if len(content) == 0 || len(content) > mostBytes { // it fits in neither
		return false
	}
	text := string(content)
	if strings.Contains(text, "PRIVATE KEY") || s.Secrets().Scrub(text) != text || secret.Argument(text) != text {
		return true
	}
	if need.Kind == scenario.NeedFeed {
		table, err := feed.Load(need.Name)
		return err != nil || slices.ContainsFunc(table.Columns(), secret.Named) || suppliesCredential(s, need.Feed)
	}
	// A text in UTF-16 is searched only as it was decoded, for the scenario's own list.
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}

// namedAction is a name and the template that gives its value, in a query, a form or JSON.
var namedAction = regexp.MustCompile(`([\w.-]+)"?\s*[=:][^{}&,]{0,20}(\{\{.*?\}\})`)

// suppliesCredential reports whether a feed fills a header that may be a credential, or a value with a telling name.
func suppliesCredential(s *scenario.Scenario, feed string) bool {
	fold := func(text string) string {
		return strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(text))
	}
	uses := func(text string) bool {
		return strings.Contains(text, "{{") && strings.Contains(fold(text), fold(feed))
	}
	inHeader := func(h scenario.Header) bool { return !secret.PlainHeader(h.Name) && uses(h.Value) }
	inValue := func(match []string) bool { return secret.Named(match[1]) && uses(match[2]) }
	for _, target := range s.Targets {
		for _, group := range target.Groups {
			for _, call := range group.Calls {
				text := call.Path + "&" + string(call.Data[:min(len(call.Data), mostBytes)])
				if slices.ContainsFunc(slices.Concat(call.Header, group.ReflectHeader), inHeader) || slices.ContainsFunc(namedAction.FindAllStringSubmatch(text, -1), inValue) {
					return true
				}
			}
		}
	}
	return false
}
