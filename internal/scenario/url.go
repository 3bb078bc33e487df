package scenario

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/spec"
)

// location is a URL in parts. Its path is kept as written, since it may be a template.
type location struct {
	scheme, authority, path string
	address                 string
	user                    *url.Userinfo
}

func parseURL(text string) (l location, _ error) {
	scheme, rest, ok := strings.Cut(text, "://")
	known, supported := spec.Schemes[strings.ToLower(scheme)]
	if !ok {
		return l, fmt.Errorf("%q has no scheme, such as grpc:// or http://", secret.URL(text))
	}
	if !supported {
		return l, fmt.Errorf("%q has an unknown scheme%s", secret.URL(text), spell.Hint(scheme, slices.Sorted(maps.Keys(spec.Schemes))))
	}
	end := strings.IndexAny(rest+"/", "/?#")
	parsed, err := url.Parse("//" + rest[:end])
	if err != nil || !validHost(parsed) || secret.LoginLength(rest) > end {
		if strings.Contains(rest, "@") { // the cause may quote part of a password
			return l, errors.New("the URL has no valid host and port; percent-encode each sign in its password, and any other @")
		}
		return l, fmt.Errorf("%q has no valid host and port; put an IPv6 address in brackets", secret.URL(text))
	}
	l = location{scheme: strings.ToLower(scheme), authority: parsed.Host, user: parsed.User}
	l.path, _, _ = strings.Cut(rest[end:], "#")
	l.address, err = checkAddress(net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), known.Port)))
	return l, err
}

func validHost(u *url.URL) bool {
	bareIPv6 := strings.Contains(u.Hostname(), ":") && u.Host[0] != '['
	return u.Hostname() != "" && !bareIPv6 && httpguts.ValidHostHeader(u.Host)
}

func checkAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if n, _ := strconv.Atoi(port); err != nil || host == "" || strings.ContainsAny(host, "@/ ") || n < 1 || n > 65535 {
		return "", fmt.Errorf("%q is not a host and a port from 1 to 65535", secret.URL(text))
	}
	return text, nil
}

func address(r *reader, v Value) (string, error) {
	text, err := word(r, v)
	if err != nil {
		return "", err
	}
	if socket, ok := strings.CutPrefix(text, "unix:"); ok {
		v.Text, v.filled = strings.TrimPrefix(socket, "//"), true
		socket, err = path(r, v)
		return "unix:" + socket, err
	}
	return checkAddress(text)
}

var authority = scalar(func(text string) (string, error) {
	if text == "" || !httpguts.ValidHostHeader(text) {
		return "", fmt.Errorf("%q is not a host's name", secret.URL(text))
	}
	return text, nil
})

var httpVersion = scalar(func(text string) (string, error) {
	switch text {
	case "1", "1.1":
		return "1.1", nil
	case "2", "2.0", "3", "3.0":
		return text[:1], nil
	}
	return "", fmt.Errorf("%q is not 1.1, 2 or 3", text)
})

var wholeURL = regexp.MustCompile(`^[\w+]+://`)

var callPath = scalar(func(text string) (string, error) {
	if wholeURL.MatchString(text) {
		return "", errors.New("it takes what follows the host; a whole URL goes in url")
	}
	return text, nil
})

func setURL(o *options, v Value) (err error) {
	if o.url, err = word(o.reader, v); err == nil {
		_, err = parseURL(o.url)
	}
	o.shownURL = o.shown(v)
	o.Stack, o.Known = "", nil
	return err
}

func setPath(o *options, v Value) (err error) {
	o.path, err = callPath(o.reader, v)
	o.shownPath = o.shown(v)
	return err
}

// showURL returns the call's URL without its credentials, and with each ${env.NAME} as it was written.
func (o *options) showURL(l location) string {
	if !strings.Contains(o.shownURL+o.shownPath, "${") {
		return secret.URL(l.scheme + "://" + l.authority + o.Path)
	}
	afterScheme := 0
	if prefix := wholeURL.FindString(o.shownURL); prefix != "" {
		afterScheme = len(prefix) + secret.LoginLength(o.shownURL[len(prefix):])
	}
	end := afterScheme + strings.IndexAny(o.shownURL[afterScheme:]+"/", "/?#")
	l.path = o.shownURL[end:]
	if l.path == "" && o.shownPath == "" {
		return secret.URL(o.shownURL)
	}
	return secret.URL(o.shownURL[:end] + joinPath(l, o.shownPath))
}

// finishConnection applies the URL to the group and to the call.
func (o *options) finishConnection() error {
	if o.url == "" {
		return errors.New("it has neither a url nor a stack")
	}
	l, err := parseURL(o.url)
	if err != nil {
		return err
	}
	if o.Key != "" && o.Cert == "" {
		return o.given["key"].faultf("it needs its cert")
	}
	o.Key = cmp.Or(o.Key, o.Cert) // one file may hold both
	o.Scheme = l.scheme
	if len(o.Addresses) == 0 {
		o.Addresses = []string{l.address}
	}
	if o.HTTP == "3" && o.overHTTP() && !o.Secure() {
		return errors.New("HTTP/3 always has TLS: use " + o.Scheme + "s://")
	}
	o.Authority = cmp.Or(o.authority, l.authority)
	if err := o.settleHost(); err != nil {
		return err
	}

	o.Path = joinPath(l, o.path)
	if o.Templates == "off" {
		o.Path = escapeUnsafe(o.Path)
	} else if o.Path = outsideActions(o.Path, escapeUnsafe); o.template != nil {
		o.Data = o.template
	}
	o.URL = o.showURL(l)
	o.secrets.AddURL(o.Path)
	o.secrets.AddDocument(o.Query)
	if l.user != nil {
		password, _ := l.user.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(l.user.Username() + ":" + password))
		o.secrets.Add(basic)
		o.secrets.Add(password)
		if password == "" {
			o.secrets.Add(l.user.Username()) // a token in the user's place
		}
		if !slices.ContainsFunc(o.Header, func(h spec.Header) bool { return h.Name == "authorization" }) {
			o.Header = append(slices.Clone(o.Header), spec.Header{Name: "authorization", Value: "Basic " + basic})
			o.Login = l.user
		}
	}
	return nil
}

// settleHost lets the flag authority win over a file's Host header.
func (o *options) settleHost() error {
	isHost := func(h spec.Header) bool { return h.Name == "host" }
	authority, header := o.given["authority"], o.given["header"]
	if authority == nil || authority.Where != "" || !slices.ContainsFunc(o.Header, isHost) {
		return nil
	}
	if header != nil && header.Where == "" && header.Value.byName()["host"] != nil {
		return authority.faultf("it cannot go with a Host header, which sets the same; for TLS's name, give --server-name")
	}
	o.Header = slices.DeleteFunc(slices.Clone(o.Header), isHost)
	return nil
}

// joinPath puts a call's path after the URL's, and keeps both queries.
func joinPath(l location, path string) string {
	base, query, hasQuery := strings.Cut(l.path, "?")
	switch {
	case path == "":
		return "/" + strings.TrimPrefix(l.path, "/")
	case spec.Schemes[l.scheme].Protocol == spec.GRPC && strings.ContainsAny(strings.TrimPrefix(path, "/"), "/."):
		base = ""
	}
	if !strings.HasPrefix(path, "?") {
		base = strings.TrimSuffix(base, "/")
		path = "/" + strings.TrimPrefix(path, "/")
	}
	path = "/" + strings.TrimPrefix(base+path, "/")
	if hasQuery && strings.Contains(path, "?") {
		return path + "&" + query
	}
	if hasQuery {
		return path + "?" + query
	}
	return path
}

var action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

// outsideActions converts the parts of text that are not template actions.
func outsideActions(text string, convert func(string) string) string {
	var out strings.Builder
	from := 0
	for _, span := range action.FindAllStringIndex(text, -1) {
		out.WriteString(convert(text[from:span[0]]) + text[span[0]:span[1]])
		from = span[1]
	}
	return out.String() + convert(text[from:])
}

// escapeUnsafe encodes the bytes that no request line may hold, and leaves what is already encoded.
func escapeUnsafe(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b >= 0x7f || strings.IndexByte(`"<>#`, b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
