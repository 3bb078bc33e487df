package driver

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/payload/cookie"
	"rpclab/internal/payload/feed"
	"rpclab/internal/protocol"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
	"rpclab/result"
)

// Draft stands in a call's Values while a protocol has more to keep there.
type Draft interface{ Drawn() *payload.Values }

// ValuesOf returns what a call carries for its chain or its user, or nil. call may be nil.
func ValuesOf(call *protocol.Call) *payload.Values {
	if call == nil {
		return nil
	}
	switch values := call.Values.(type) {
	case *payload.Values:
		return values
	case Draft:
		return values.Drawn()
	}
	return nil
}

// NeedValues is ValuesOf, but gives a call that has none its own. So a constant call costs nothing until a cookie comes.
func NeedValues(call *protocol.Call) *payload.Values {
	values := ValuesOf(call)
	if values == nil {
		values = new(payload.Values)
		call.Values = values
	}
	return values
}

// keepsCookies reports whether a later request could send those that a call's response sets, or it those of an earlier one.
func (s *Setup) keepsCookies(call *spec.Call) bool {
	return !call.NoCookies && (s.Flow != nil || call.FollowRedirects || s.inChain(call))
}

// inChain reports whether a call has others that follow it, or follows another.
func (s *Setup) inChain(call *spec.Call) bool {
	isCall := func(place int) bool { return s.Calls[place].Name == call.Name }
	leadsToCall := func(other spec.Call) bool { return slices.ContainsFunc(other.Then, isCall) }
	return call.Then != nil || slices.ContainsFunc(s.Calls, leadsToCall)
}

// CookieURL returns what decides which cookies a request has, and the scope of those that its response sets.
func CookieURL(request *wire.Request) cookie.URL {
	head := request.Head
	path, _, _ := strings.Cut(cmp.Or(head.Path, request.Path), "?")
	host := (&url.URL{Host: head.Authority}).Hostname()
	return cookie.URL{Secure: head.Scheme == "https", Host: strings.ToLower(host), Path: path}
}

// Saves reports whether the call keeps any value of its response.
func (t *Template) Saves() bool { return t.Checks.Saves() || t.savedFields != nil }

func (t *Template) save(values *payload.Values, name string, value feed.Value) {
	values.Save(name, value)
	if t.walk != nil {
		t.showSaved(name, value.Text)
	}
}

// savedField is a header or a trailer whose value a call saves.
type savedField struct {
	name, field string
	missing     *protocol.Outcome
}

func savedFields(call *spec.Call) (fields []savedField) {
	for _, name := range slices.Sorted(maps.Keys(call.SaveHeader)) {
		field := call.SaveHeader[name]
		missing := &protocol.Outcome{Status: result.StatusCheck, Error: fmt.Sprintf("the response has no header %.100q to save", field)}
		fields = append(fields, savedField{name, strings.ToLower(field), missing})
	}
	return fields
}

// FieldSaver saves the fields of one response after another. It saves each as it comes, as a stream may be ended from
// our side, and as a failure's text must not repeat it.
type FieldSaver struct {
	template *Template
	values   *payload.Values
	found    []bool // of the template's savedFields
}

// Begin comes before each response.
func (s *FieldSaver) Begin(t *Template, values *payload.Values) {
	s.template = t
	s.values = values
	s.found = s.found[:0]
	for range t.savedFields {
		s.found = append(s.found, false)
	}
}

// Field takes a header or a trailer. Of several with one name, the first is saved.
func (s *FieldSaver) Field(name, value string) {
	for i, found := range s.found {
		if wanted := &s.template.savedFields[i]; !found && wanted.field == name {
			s.found[i] = true
			s.template.save(s.values, wanted.name, feed.Value{Text: value, Kind: feed.Untyped})
		}
	}
}

// Judge returns a call's outcome, unless that is a success which lacks a field to save.
func (s *FieldSaver) Judge(outcome *protocol.Outcome) *protocol.Outcome {
	if i := slices.Index(s.found, false); i >= 0 && outcome.Error == "" {
		return s.template.savedFields[i].missing
	}
	return outcome
}
