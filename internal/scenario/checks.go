package scenario

import (
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/keys"
	"rpclab/internal/metric"
	"rpclab/internal/spec"
	"rpclab/result"
)

var checkKeys = topic("Checks", keys.CallScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "expect-status", Arg: "STATUS", Traits: keys.Defines, Needs: needs(someResponses),
		Help: "the statuses that are a success, such as 404, 2xx or NOT_FOUND",
		Type: in(ofCall, keys.CommaList(keys.Word), func(c *spec.Call) *[]string { return &c.ExpectStatus })},
	{Name: "expect-text", Traits: keys.Defines, Needs: needs(someResponses), Store: keys.Masked, Help: "text that a response must hold",
		Type: in(ofCall, keys.ListOf(keys.Text), func(c *spec.Call) *[]string { return &c.ExpectText })},
	{Name: "expect-field", Arg: "PATH[=VALUE]", Traits: keys.Defines, Needs: needs(someResponses), Store: keys.StoreNames,
		Help: "a field that a response must have",
		Type: in(ofCall, expectedFields, func(c *spec.Call) *[]string { return &c.ExpectField })},
	thresholdKey,
})

var thresholdKey = &keys.Key{Name: "threshold", Arg: "LIMIT", Commands: keys.Loading | keys.Diff, Traits: keys.Adds | keys.Unvaried,
	Help: "a limit on a metric, such as 'p99<20ms'; a miss gives exit status 1; the flag adds to a file's",
	In: uses{
		keys.Diff: {Help: "a limit on a metric of NEW; one on errors, such as 'errors<5%', holds for OLD too, in place of errors<=1%"},
	},
	Type: by(limits.Form, setThresholds)}

var expectedFields = keys.NewParser(assignments.Form, func(r keys.Reader, v keys.Value) (fields []string, _ error) {
	for _, item := range v.Items() {
		if item.Kind != keys.Map {
			text, err := keys.Text.Read(r, item)
			if err != nil {
				return nil, keys.At(item.Where, err)
			}
			fields = append(fields, strings.TrimSpace(text))
			continue
		}
		given, err := keys.Pairs("=", keys.Text).Read(r, item)
		if err != nil {
			return nil, err
		}
		for _, p := range given {
			fields = append(fields, p.Name+"="+p.Value)
		}
	}
	return fields, nil
})

var limits = keys.ListOf(keys.Scalar(func(text string) (string, error) {
	_, err := threshold.Parse(text)
	return text, err
}))

// setThresholds replaces those from further out, unless they are a flag's.
func setThresholds(o *options, v keys.Value) error {
	texts, err := limits.Read(o, v)
	if v.Where != "" {
		o.limits = nil
	}
	for i, text := range texts {
		if !slices.ContainsFunc(o.limits, func(e keys.Entry) bool { return e.Value.Text == text }) {
			o.limits = append(slices.Clip(o.limits), keys.Entry{Key: "threshold", Where: v.Items()[i].Where, Value: keys.Of(text)})
		}
	}
	return err
}

func (b *builder) addThresholds(prefix string, o *options) {
	for _, limit := range o.limits {
		b.Thresholds = append(b.Thresholds, prefix+limit.Value.Text)
	}
	b.limits = append(b.limits, o.limits...)
}

// subject says what metrics the target will have.
func (t *Target) subject() metric.Subject {
	subject := metric.Subject{Calls: t.CallNames(), Watched: (t.Start.Args != nil || t.PID != 0) && !t.unwatched}
	for _, service := range t.Services {
		subject.Services = append(subject.Services, service.Name)
	}
	subject.Cancels = slices.ContainsFunc(t.offers(), func(l result.Load) bool { return l.CancelAfterS > 0 })
	subject.Holds, subject.Idle = t.Groups[0].Holds(), t.Groups[0].Idle()
	return subject
}

// checkThresholds refuses a threshold that could never be judged, before any load is sent.
func (b *builder) checkThresholds() error {
	subject := b.subject()
	for i, text := range b.Thresholds {
		limit, err := threshold.Parse(text)
		if err == nil {
			err = limit.Check(subject)
		}
		if err != nil {
			return b.limits[i].Faultf("for %s: %w", b.Name, err)
		}
	}
	return nil
}
