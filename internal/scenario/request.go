package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rpclab/internal/analysis/threshold"
)

// fileCache reads each data file once, as a pipe cannot be read twice and all trials must send the same.
type fileCache struct {
	stdin io.Reader
	data  map[string][]byte
}

func (f *fileCache) read(name string) ([]byte, error) {
	if data, ok := f.data[name]; ok {
		return data, nil
	}
	source := f.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxDataSize+1))
	if len(data) > maxDataSize {
		return nil, fmt.Errorf("%s is past the limit of 256 MiB", name)
	}
	f.data[name] = data
	return data, err
}

// decodeText returns UTF-8 without a byte order mark.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func setData(o *options, v Value) (err error) {
	o.Binary = false
	if v.Kind != Scalar || v.Literal != "" {
		o.Data, err = o.appendJSON(nil, v)
		return err
	}
	text, err := o.text(v)
	if name, ok := strings.CutPrefix(text, "@"); ok && v.Dir == "" {
		if _, missing := os.Stat(name); missing == nil || name == "" || name == "-" {
			return errors.New("it does not read @FILE: use -D FILE, or -D - for standard input")
		}
	}
	o.Data = []byte(text)
	return err
}

func setBinaryFile(o *options, v Value) error {
	name, err := path(o.reader, v)
	if err == nil {
		o.Data, err = o.files.read(name)
	}
	o.Binary = true
	return err
}

// setDataFile takes JSON in whatever encoding an editor saved it. Any other file keeps its bytes.
func setDataFile(o *options, v Value) error {
	if err := setBinaryFile(o, v); err != nil {
		return err
	}
	if text, err := decodeText(o.Data); err == nil && LooksLikeJSON(text) {
		o.Data = text
	}
	o.Binary = !utf8.Valid(o.Data) || bytes.IndexByte(o.Data, 0) >= 0
	return nil
}

// LooksLikeJSON reports whether data begins as a JSON object, array or string does. It may be a template.
func LooksLikeJSON(data []byte) bool {
	data = bytes.TrimLeft(data, " \t\r\n")
	return len(data) > 0 && strings.IndexByte(`{["`, data[0]) >= 0
}

func headers(r *reader, v Value) (list []Header, _ error) {
	given, err := pairs(":")(r, v)
	for i, p := range given {
		name := strings.ToLower(p.name)
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("item %d does not begin with a header's name and a colon", i+1)
		}
		if value := strings.TrimSpace(p.value); httpguts.ValidHeaderFieldValue(value) {
			r.secrets.AddHeader(name, value)
			list = append(list, Header{name, value})
		} else {
			return nil, fmt.Errorf("the value of %s holds a line break or another control character", name)
		}
	}
	return list, err
}

func setHeader(o *options, v Value) error {
	inner, err := headers(o.reader, v)
	o.Header = Overlay(o.Header, inner)
	return err
}

// Overlay returns the inner headers, after the outer ones that have other names.
func Overlay(outer, inner []Header) []Header {
	return append(slices.DeleteFunc(slices.Clone(outer), func(h Header) bool {
		return slices.ContainsFunc(inner, func(i Header) bool { return i.Name == h.Name })
	}), inner...)
}

var method = scalar(func(text string) (string, error) {
	if text = strings.ToUpper(text); !httpguts.ValidHeaderFieldName(text) || text == "CONNECT" {
		return "", fmt.Errorf("%q is not a method that can be load-tested", text)
	}
	return text, nil
})

func setWeight(o *options, v Value) (err error) {
	o.Weight, err = weight(o.reader, v)
	o.weighted = true
	return err
}

// merged returns outer with the pairs of v laid over it.
func merged(r *reader, outer map[string]string, v Value) (map[string]string, error) {
	given, err := pairs("=")(r, v)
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
			text, err := word(o.reader, item)
			if err != nil {
				return err
			}
			o.ExpectField = append(o.ExpectField, text)
			continue
		}
		given, err := pairs("=")(o.reader, item)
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

var feedOrder = oneOf("sequential", "random", "once")

func setFeeds(o *options, v Value) error {
	feeds := map[string]Feed{}
	maps.Copy(feeds, o.Feeds)
	o.Feeds = feeds
	for _, item := range v.items() {
		entries := item.Map
		if item.Kind != Map {
			name, rest, ok := strings.Cut(item.Text, "=")
			if item.Text = rest; !ok {
				return errors.New("it takes NAME=FILE, or NAME=FILE,ORDER")
			}
			entries = []Entry{{Key: name, Value: item}}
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
