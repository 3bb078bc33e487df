package mqtt

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"rpclab/internal/base/action"
)

// maxTopic leaves room, within MQTT's 65,535 bytes, for the level that a connection adds.
const maxTopic = 65_000

const anyLevel = "+"

// filter is the levels of a call's topic, with a wildcard for each that is templated.
type filter []string

func newFilter(path string, templated bool) (f filter, err error) {
	if path == "/" {
		return nil, errors.New("the URL names no topic: write mqtt://host:port/TOPIC")
	}
	const mark = " " // a path has none of its own
	if templated {
		path = action.Pattern.ReplaceAllString(path, mark)
	}
	if strings.Contains(path, "?") {
		return nil, errors.New("an MQTT URL has no query: give qos as a key, and write a ? in a topic as %3F")
	}
	if f, err = levels(path); err != nil {
		return nil, err
	}
	for i, written := range strings.Split(path[1:], "/") {
		if strings.Contains(written, mark) {
			f[i] = anyLevel
		}
	}
	return f, nil
}

// levels returns the levels of the topic that a URL's path names.
func levels(path string) ([]string, error) {
	if len(path) > maxTopic {
		return nil, errors.New("the topic passes the limit of 65,000 bytes")
	}
	all := strings.Split(path[1:], "/")
	for i, written := range all {
		level, err := url.PathUnescape(written)
		switch {
		case err != nil:
			return nil, errors.New("a % in a topic is written %25")
		case strings.ContainsAny(level, "+#/"), strings.ContainsFunc(level, unicode.IsControl), !utf8.ValidString(level):
			return nil, fmt.Errorf("level %d of the topic must be text without + # / or a control character", i+1)
		}
		all[i] = level
	}
	return all, nil
}

// topic returns the topic of a rendered path, which the filter must match or its message would be lost.
func (f filter) topic(path string) (string, error) {
	given, err := levels(path)
	if err == nil && !slices.EqualFunc(f, given, func(want, got string) bool { return want == anyLevel || want == got }) {
		err = errors.New("a template may change the levels of a topic, but not their number")
	}
	return strings.Join(given, "/"), err
}
