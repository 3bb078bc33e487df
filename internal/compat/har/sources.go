package har

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/list"
	"rpclab/internal/base/secret"
	"rpclab/internal/compat/draft"
)

const (
	// maxSearched is the most of a response's body that is searched for values.
	maxSearched = 4 << 20
	// A value of these lengths may be known by itself, or else as an id.
	minToken, maxToken = 8, 16 << 10
	maxID              = 64
	// maxSteps is the deepest field of JSON that is saved.
	maxSteps = 32
)

var (
	// common matches what looks made up and is the same for everyone: dates, times, versions, decimals and words with a number.
	common   = lazy.Regexp(`^(\d{4}-\d\d-\d\d([T ].*)?|[\d.:,+-]+|v?\d+(\.\d+)+\S*|[A-Za-z]+[-_]?\d{1,3})$|\s|://|^/`)
	longID   = lazy.Regexp(`^\d{6,}$`)
	csrfName = lazy.Regexp(`(?i)[cx]srf`)
	// cookieName is safe to stand in a template.
	cookieName = lazy.Regexp(`^[\w.-]+$`)
	// usualHeader matches those of a response that no request takes a value from.
	usualHeader = lazy.Regexp(`^(?i)(:.*|set-cookie|date|expires|last-modified|server|vary|via|cache-control|content-.*)$`)
)

// isToken reports whether a request that repeats a response's value must have taken it from there.
func isToken(name, value string) bool {
	switch {
	case len(value) > maxToken:
		return false
	case longID().MatchString(value):
		_, isID := cutID(name)
		return isID || secret.Named(name)
	case secret.Certain(name) && len(value) >= minToken-2:
		return secret.Opaque(value) || len(value) >= minToken
	}
	return len(value) >= minToken && secret.Opaque(value) && !common().MatchString(value)
}

// read remembers the values of a step's response. The path is the request's, as it was recorded.
func (c *correlator) read(st step, path string) {
	for _, cookie := range st.Response.cookies() {
		s := sought{value: unescaped(cookie.Value)}
		switch from := (&source{name: cookie.Name}); {
		case !cookieName().MatchString(cookie.Name):
		case csrfName().MatchString(cookie.Name) && len(s.value) >= minToken: // the jar follows its changes, so it comes first
			c.sources[s] = []*source{from}
		case isToken(cookie.Name, s.value):
			defer c.add(s, from) // after the body, as a jar hides a cookie from other paths
		}
	}
	body := st.Response.Content.decoded()
	if start := strings.TrimSpace(body); len(body) <= maxSearched && (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")) {
		c.readJSON(st.call, path, body)
	} else if media := draft.MediaType(st.Response.Content.MimeType); strings.HasPrefix(media, "text/") || strings.HasSuffix(media, "xml") {
		c.readText(st.call, body[:min(len(body), maxSearched)])
	}
	for _, h := range st.Response.Headers {
		from := &source{call: st.call, key: "save-header", expression: h.Name, name: strings.TrimPrefix(strings.ToLower(h.Name), "x-")}
		switch {
		case from.name == "location" || from.name == "content-location":
			c.addLink(h.Value, from)
		case usualHeader().MatchString(h.Name) || !cookieName().MatchString(h.Name):
		case isToken(h.Name, h.Value), from.name == "etag", from.name == "authorization":
			c.add(sought{value: h.Value}, from)
		}
	}
}

// addLink remembers a URL that may differ for another user, as it has an id or a token.
func (c *correlator) addLink(link string, from *source) {
	if strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "//") {
		link = from.call.Base + link
	}
	to, err := draft.SplitURL(link)
	if err != nil {
		return
	}
	varies := !list.All(draft.Segments(to.Path), draft.IsWord)
	(&draft.Call{Path: to.Path}).Rewrite(func(v draft.Value) string {
		_, isID := cutID(v.Name)
		varies = varies || v.Place == draft.InQuery && (isID || isToken(v.Name, v.Text))
		return v.Text
	})
	if varies && !c.typedURLs[to.Origin+to.Path] {
		c.links[to.Origin+to.Path] = from
	}
}

// wrappers are fields that hold what was asked for, and so do not say what that is.
var wrappers = []string{"", "data", "result", "item", "record", "row", "content", "value", "node", "edge", "entry"}

func (c *correlator) readJSON(call *draft.Call, requestPath, body string) {
	words := list.Filter(draft.Segments(requestPath), draft.IsWord)
	resource := ""
	if words != nil {
		resource = singular(draft.Identifier(words[len(words)-1], "_"))
	}
	draft.WalkJSON(body, func(path []draft.Step, leaf gjson.Result) {
		if len(path) > maxSteps {
			return
		}
		name, value := draft.LastKey(path), cmp.Or(leaf.Str, leaf.Raw)
		stem, isID := cutID(name)
		isLink := strings.HasPrefix(value, "/") || strings.HasPrefix(value, call.Base+"/")
		token := isToken(name, value)
		if !isID && !isLink && !token {
			return
		}
		from := &source{call: call, key: "save", expression: expression(path), name: name, isNumber: leaf.Type == gjson.Number}
		if from.expression == "" || value == `""` {
			return
		}
		kinds := []string{singular(stem)}
		if isID && stem == "" {
			parent := singular(draft.Identifier(draft.LastKey(path[:len(path)-1]), "_"))
			kinds = []string{parent}
			if slices.Contains(wrappers, parent) {
				kinds = []string{resource, parent}
			}
			from.name = kinds[0] + " " + name
		}
		if isLink {
			c.addLink(value, from)
		}
		if token {
			c.add(sought{value: value}, from)
		}
		for _, kind := range kinds {
			if isID && kind != "" && len(value) <= maxID {
				c.add(sought{kind, value}, from)
			}
		}
	})
}

var (
	plainKey  = lazy.Regexp(`^[A-Za-z_][\w-]*$`)
	quotedKey = lazy.Regexp(`^[\w .:@/$-]+$`)
)

// expression writes a path as save takes it. It is empty if a key cannot be written, or is itself an id.
func expression(path []draft.Step) string {
	var out strings.Builder
	for _, step := range path {
		switch {
		case step.Index >= 0:
			fmt.Fprintf(&out, "[%d]", step.Index)
		case isToken("", step.Key) && len(step.Key) >= 2*minToken:
			return ""
		case plainKey().MatchString(step.Key):
			out.WriteString("." + step.Key)
		case quotedKey().MatchString(step.Key):
			out.WriteString(`["` + step.Key + `"]`)
		default:
			return ""
		}
	}
	return strings.TrimPrefix(out.String(), ".")
}
