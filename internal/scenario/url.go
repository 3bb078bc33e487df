package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/base/action"
	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

var wholeURL = regexp.MustCompile(`^[\w+]+://`)

var callPath = keys.Scalar(func(text string) (string, error) {
	if wholeURL.MatchString(text) {
		return "", errors.New("it takes what follows the host; a whole URL goes in url")
	}
	return text, nil
})

func setURL(o *options, v keys.Value) (err error) {
	o.request.url, err = keys.Word.Read(o, v)
	if err == nil {
		_, err = o.protocols.ParseURL(o.request.url)
	}
	o.request.shownURL = o.shown(v)
	o.target.Stack = ""
	o.group.Bundled = spec.Bundled{}
	return err
}

func setPath(o *options, v keys.Value) (err error) {
	o.request.path, err = callPath.Read(o, v)
	o.request.shownPath = o.shown(v)
	return err
}

// showURL returns the call's URL without its credentials, and with each ${env.NAME} as it was written.
func (o *options) showURL(u spec.URL) string {
	if !strings.Contains(o.request.shownURL+o.request.shownPath, "${") {
		return secret.URL(u.Scheme + "://" + u.Authority + o.call.Path)
	}
	afterScheme := 0
	if prefix := wholeURL.FindString(o.request.shownURL); prefix != "" {
		afterScheme = len(prefix) + secret.LoginLength(o.request.shownURL[len(prefix):])
	}
	end := afterScheme + strings.IndexAny(o.request.shownURL[afterScheme:]+"/", "/?#")
	u.Path = o.request.shownURL[end:]
	if u.Path == "" && o.request.shownPath == "" {
		return secret.URL(o.request.shownURL)
	}
	return secret.URL(o.request.shownURL[:end] + joinPath(u, o.request.shownPath))
}

// finishConnection applies the URL to the group and to the call.
func (o *options) finishConnection() error {
	if o.request.url == "" {
		return errors.New("it has neither a url nor a stack")
	}
	u, err := o.protocols.ParseURL(o.request.url)
	if err != nil {
		return err
	}
	g := &o.group
	if g.Key != "" && g.Cert == "" {
		return o.given["key"].Faultf("it needs its cert")
	}
	g.Key = cmp.Or(g.Key, g.Cert) // one file may hold both
	g.Protocol, g.Scheme = u.Protocol, u.Scheme
	g.Authority = cmp.Or(o.request.authority, u.Authority)
	if len(g.Addresses) == 0 {
		g.Addresses = []string{u.Address}
	}
	if err := runSteps(g.CheckHTTP, o.settleHost, o.checkAbilities); err != nil {
		return err
	}
	o.settlePath(u)
	return o.logIn(u.Login)
}

func (o *options) settlePath(u spec.URL) {
	call := &o.call
	call.Path = joinPath(u, o.request.path)
	if call.Templates == "off" {
		call.Path = spec.EscapePath(call.Path)
	} else {
		call.Path = action.ConvertOutside(call.Path, spec.EscapePath)
	}
	if call.Templates != "off" && o.request.template != nil {
		call.Data = o.request.template
	}
	call.URL = o.showURL(u)
	o.secrets.AddURL(call.Path)
}

func (o *options) logIn(login *url.Userinfo) error {
	if login == nil {
		return nil
	}
	password, _ := login.Password()
	o.secrets.Add(spec.BasicCredentials(login))
	o.secrets.Add(cmp.Or(password, login.Username())) // a token may be in the user's place
	if !o.group.Can(spec.Login) {
		return fmt.Errorf("a user and password do not apply to %s", o.protocolName())
	}
	o.call.LogIn(login)
	return nil
}

// settleHost lets the flag authority win over a file's Host header.
func (o *options) settleHost() error {
	isHost := func(h spec.Header) bool { return h.Name == "host" }
	authority, header := o.given["authority"], o.given["header"]
	if !authority.IsFlag() || !slices.ContainsFunc(o.call.Header, isHost) {
		return nil
	}
	if header.IsFlag() && header.Value.ByName()["host"] != nil {
		return authority.Faultf("it cannot go with a Host header, which sets the same; for TLS's name, give --server-name")
	}
	o.call.Header = slices.DeleteFunc(slices.Clone(o.call.Header), isHost)
	return nil
}

// joinPath puts a call's path after the URL's, and keeps both queries.
func joinPath(u spec.URL, path string) string {
	base, query, hasQuery := strings.Cut(u.Path, "?")
	switch {
	case path == "":
		return "/" + strings.TrimPrefix(u.Path, "/")
	case u.Protocol.Abilities&spec.MethodPaths != 0 && strings.ContainsAny(strings.TrimPrefix(path, "/"), "/."):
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
