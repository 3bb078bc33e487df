package scenario

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/action"
	"rpclab/internal/base/lazy"
	"rpclab/internal/keys"
	"rpclab/internal/payload"
	"rpclab/internal/payload/feed"
	"rpclab/internal/spec"
)

// Feed is a file of rows for templates.
type Feed struct{ File, Order string }

var feedsKey = &keys.Key{Name: "feeds", Flag: "feed", Scope: keys.TopScope, Effect: keys.Compared, Traits: keys.Merges | keys.Agreed,
	Help: "rows for templates, in sequential, random or once order",
	Type: endsIn(by(feedsForm, setFeeds), &thePlan.Feeds)}

var (
	feedOrder  = keys.OneOf("sequential", "random", "once")
	feedRecord = keys.Record(Feed{Order: "sequential"},
		keys.Into("file", "a CSV, TSV or JSON Lines file", keys.Path, func(f *Feed) *string { return &f.File }),
		keys.Into("order", "how rows are taken (sequential)", feedOrder, func(f *Feed) *string { return &f.Order }),
	)
	feedsForm = keys.NamedForm("NAME=FILE[,ORDER]", keys.AnyOf(keys.AnyString, keys.Requiring("file", feedRecord.Schema)))
)

func setFeeds(o *options, v keys.Value) error {
	feeds := map[string]Feed{}
	maps.Copy(feeds, o.plan.Feeds)
	o.plan.Feeds = feeds
	for _, item := range v.Items() {
		entries := item.Map
		if item.Kind != keys.Map {
			name, rest, ok := strings.Cut(item.Text, "=")
			item.Text = rest
			if !ok || strings.TrimSpace(name) == "" {
				return keys.At(item.Where, errors.New("it takes NAME=FILE, or NAME=FILE,ORDER"))
			}
			entries = []keys.Entry{{Key: strings.TrimSpace(name), Where: item.Where, Value: item}}
		}
		for _, entry := range entries {
			read, err := readFeed(o, entry.Value)
			if err != nil && entry.Where != "" {
				err = entry.Fault(err)
			}
			if err != nil {
				return err
			}
			feeds[entry.Key] = read
		}
	}
	return nil
}

func readFeed(r keys.Reader, v keys.Value) (read Feed, err error) {
	if v.Kind == keys.Map {
		read, err = feedRecord.Read(r, v)
		if err == nil && read.File == "" {
			err = errors.New("it has no file")
		}
		return read, err
	}
	file, order, ordered := strings.Cut(v.Text, ",")
	if !ordered {
		order = "sequential"
	}
	read.Order, err = feedOrder.Read(r, keys.Of(order))
	if err != nil {
		return read, err
	}
	v.Text = file
	read.File, err = keys.Path.Read(r, v)
	return read, err
}

// LoadFeeds reads the feeds' files.
func (s *Scenario) LoadFeeds() (map[string]payload.Feed, error) {
	feeds := map[string]payload.Feed{}
	for name, given := range s.Feeds {
		table, err := feed.Load(given.File)
		if err != nil {
			return nil, spec.Errorf("feed %s: %w", name, err)
		}
		feeds[name] = payload.Feed{Table: table, Order: given.Order}
	}
	return feeds, nil
}

// CheckFeeds refuses a feed that no template names, as every call would then send the same. It follows
// the reading of the feeds and the templates, whose faults say more.
func (s *Scenario) CheckFeeds() error {
	var actions []string
	for _, t := range s.Targets {
		for _, g := range t.Groups {
			for _, call := range g.Calls {
				actions = append(actions, templateActions(&call, g.Route(call.Route).Keys)...)
			}
		}
	}
	slices.Sort(actions)
	text := strings.Join(slices.Compact(actions), "\n")
	named := map[string]bool{}
	for _, match := range feedName().FindAllStringSubmatch(text, -1) {
		named[payload.Fold(match[1]+match[2])] = true
	}
	given := s.given["feeds"]
	replaced := s.flags.Has(func(k *keys.Key) bool { return k.Topic == topicRequest && k != feedsKey })
	if given == nil || wholeData().MatchString(text) || !given.IsFlag() && replaced {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Feeds)) {
		if !named[payload.Fold(name)] {
			return refusal(given.Faultf("%.60q has no effect here: it needs a template that takes its rows, "+
				"such as {{.%.60[1]s.id}} in a path, a header or the data", name))
		}
	}
	return nil
}

var (
	// wholeData matches an action that takes all feeds at once.
	wholeData = lazy.Regexp(`[{( ][.$][ )}|]`)
	// feedName matches what can name one: a field, or a string for index.
	feedName = lazy.Regexp(`\.([\pL\pN_]+)|"([^"]*)"`)
)

// templateActions returns the template actions of a call, and of the headers among its group's keys.
func templateActions(c *spec.Call, ofGroup keys.Values) []string {
	if c.Templates == "off" {
		return nil
	}
	actions := action.Pattern.FindAllString(c.Path, -1)
	headers := slices.Clone(c.Header)
	for _, given := range ofGroup {
		more, _ := given.Value.([]spec.Header)
		headers = append(headers, more...)
	}
	for _, h := range headers {
		actions = append(actions, action.Pattern.FindAllString(h.Value, -1)...)
	}
	for _, found := range action.Pattern.FindAll(c.Data, -1) {
		actions = append(actions, string(found))
	}
	return actions
}
