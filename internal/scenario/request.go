package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/spec"
)

// setData takes null for no body, so that a call can do without the one from further out.
func setData(o *options, v Value) (err error) {
	o.Data = nil
	o.Binary = false
	o.template = nil
	switch {
	case v.Kind == Null:
	case v.Kind != Scalar || v.Literal != "":
		o.Data, err = o.appendJSON(nil, v)
		o.template = asTemplate(o.Data)
	default:
		var text string
		text, err = o.text(v)
		if name, ok := strings.CutPrefix(text, "@"); ok && v.Dir == "" {
			if _, missing := os.Stat(name); missing == nil || name == "" || name == "-" {
				return errors.New("it does not read @FILE: use -D FILE, or -D - for standard input")
			}
		}
		o.Data = []byte(text)
	}
	if o.template != nil {
		o.secrets.AddBody(string(o.template))
	} else {
		o.secrets.AddBody(string(o.Data))
	}
	return err
}

// checkJSONBody refuses an empty body that is to go as JSON, as from a variable that was not set or a program that failed.
func (o *options) checkJSONBody() error {
	if o.Data == nil || o.Binary || len(bytes.TrimSpace(o.Data)) > 0 {
		return nil
	}
	for _, h := range o.Header {
		if media, _, _ := mime.ParseMediaType(h.Value); h.Name == "content-type" && (media == "application/json" || strings.HasSuffix(media, "+json")) {
			return cmp.Or(o.given["data"], o.given["data-file"]).faultf("it is empty, and so is not the JSON that Content-Type names; to send no body, leave it out")
		}
	}
	return nil
}

// resultPath is where a result is saved, or "-" for standard output.
func resultPath(r *reader, v Value) (string, error) {
	if v.Text == StandardOutput {
		return v.Text, nil
	}
	return outputPath(r, v)
}

// dataPath is path, or "-" for standard input.
func dataPath(r *reader, v Value) (string, error) {
	if v.Text == "-" {
		return v.Text, nil
	}
	return path(r, v)
}

func setBinaryFile(o *options, v Value) error {
	name, err := dataPath(o.reader, v)
	if err == nil {
		o.Data, err = o.files.read(name)
		o.secrets = append(o.secrets, o.files.secretsIn(name, o.Data)...)
	}
	o.Binary, o.template = true, nil
	return err
}

func setDataFile(o *options, v Value) error {
	name, err := dataPath(o.reader, v)
	if err != nil {
		return err
	}
	body, err := o.files.body(name)
	o.Data = body.data
	o.Binary = body.binary
	o.template = nil
	o.secrets = append(o.secrets, o.files.secretsIn(name, o.Data)...)
	return err
}

func headers(r *reader, v Value) (list []spec.Header, _ error) {
	given, err := pairs(":", anySetting)(r, v)
	for i, p := range given {
		name := strings.ToLower(p.name)
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, blamed{fmt.Errorf("item %d does not begin with a header's name and a colon", i+1), p.where}
		}
		if value := strings.TrimSpace(p.value); httpguts.ValidHeaderFieldValue(value) {
			r.secrets.AddHeader(name, value)
			list = append(list, spec.Header{Name: name, Value: value, Spelling: p.name})
		} else {
			return nil, blamed{fmt.Errorf("the value of %s holds a line break or another control character", name), p.where}
		}
	}
	return list, err
}

func setHeader(o *options, v Value) error {
	inner, err := headers(o.reader, v)
	o.Header = spec.Overlay(o.Header, inner)
	return err
}

var method = scalar(func(text string) (string, error) {
	text = strings.ToUpper(text)
	if !httpguts.ValidHeaderFieldName(text) || text == "CONNECT" {
		return "", errors.New("it is not a method that can be load-tested, such as GET or PUT")
	}
	return text, nil
})

// merged returns outer with the pairs of v laid over it.
func merged(r *reader, outer map[string]string, v Value) (map[string]string, error) {
	given, err := pairs("=", anySetting)(r, v)
	all := map[string]string{}
	maps.Copy(all, outer)
	for _, p := range given {
		all[p.name] = p.value
	}
	return all, err
}

func setSave(o *options, v Value) (err error) {
	o.Save, err = merged(o.reader, o.Save, v)
	return err
}

func setExpectField(o *options, v Value) error {
	o.ExpectField = nil
	for _, item := range v.items() {
		if item.Kind != Map {
			text, err := o.text(item)
			if err != nil {
				return item.blame(err)
			}
			o.ExpectField = append(o.ExpectField, strings.TrimSpace(text))
			continue
		}
		given, err := pairs("=", anyText)(o.reader, item)
		if err != nil {
			return err
		}
		for _, p := range given {
			o.ExpectField = append(o.ExpectField, p.name+"="+p.value)
		}
	}
	return nil
}

var limit = scalar(func(text string) (string, error) {
	_, err := threshold.Parse(text)
	return text, err
})

// setThresholds replaces those from further out, unless they are a flag's.
func setThresholds(o *options, v Value) error {
	texts, err := listOf(limit)(o.reader, v)
	if v.Where != "" {
		o.Thresholds, o.limitPlaces = nil, nil
	}
	for i, text := range texts {
		if !slices.Contains(o.Thresholds, text) {
			o.Thresholds = append(slices.Clip(o.Thresholds), text)
			o.limitPlaces = append(slices.Clip(o.limitPlaces), v.items()[i].Where)
		}
	}
	return err
}

// setProto leaves a file that is not beside the scenario to be found under an import path.
func setProto(o *options, v Value) (err error) {
	o.Protoset = nil
	o.Proto, err = commaList(func(r *reader, v Value) (string, error) {
		name, err := path(r, v)
		if _, missing := os.Stat(name); err == nil && missing != nil {
			return word(r, v)
		}
		return name, err
	})(o.reader, v)
	return err
}

func setProtoset(o *options, v Value) (err error) {
	o.Proto = nil
	o.Protoset, err = commaList(path)(o.reader, v)
	return err
}

var feedOrder = oneOf(feedOrders...)

func setFeeds(o *options, v Value) error {
	feeds := map[string]Feed{}
	maps.Copy(feeds, o.Feeds)
	o.Feeds = feeds
	for _, item := range v.items() {
		entries := item.Map
		if item.Kind != Map {
			name, rest, ok := strings.Cut(item.Text, "=")
			item.Text = rest
			if !ok || strings.TrimSpace(name) == "" {
				return item.blame(errors.New("it takes NAME=FILE, or NAME=FILE,ORDER"))
			}
			entries = []Entry{{Key: strings.TrimSpace(name), Where: item.Where, Value: item}}
		}
		for _, entry := range entries {
			feed, err := readFeed(o.reader, entry.Value)
			if err != nil && entry.Where != "" {
				err = entry.fault(err)
			}
			if err != nil {
				return err
			}
			feeds[entry.Key] = feed
		}
	}
	return nil
}

func readFeed(r *reader, v Value) (feed Feed, err error) {
	feed.Order = "sequential"
	if v.Kind == Map {
		err = fields{"file": into(r, &feed.File, path), "order": into(r, &feed.Order, feedOrder)}.read(v)
		if err == nil && feed.File == "" {
			err = errors.New("it has no file")
		}
		return feed, err
	}
	if file, order, ok := strings.Cut(v.Text, ","); ok {
		if feed.Order, err = feedOrder(r, Value{Text: order}); err != nil {
			return feed, err
		}
		v.Text = file
	}
	feed.File, err = path(r, v)
	return feed, err
}
