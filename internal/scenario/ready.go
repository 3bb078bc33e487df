package scenario

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// Ready is how to tell that a process is ready. At most one field is set.
type Ready struct {
	Address string // accepts a connection; "host:port" or "unix:PATH"
	URL     string // answers a GET with a status below 400
	Log     string // has appeared in its output
	Command Command
}

func (r *Ready) given() bool { return r.Address+r.URL+r.Log != "" || r.Command.Args != nil }

var ready = keys.NewParser(keys.Form{
	Schema: keys.AnyOf(keys.OfType("integer"), command.Schema, readySign.Schema),
	Store:  storeReady,
}, readReady)

var readySign = keys.Record(Ready{},
	keys.Into("address", "HOST:PORT or unix:PATH, which accepts a connection", address, func(r *Ready) *string { return &r.Address }),
	keys.Into("url", "it answers a GET with a status below 400", readyURL, func(r *Ready) *string { return &r.URL }),
	keys.Into("log", "text that has appeared in the output", maskedText, func(r *Ready) *string { return &r.Log }),
	keys.Into("command", "it exits with status 0", command, func(r *Ready) *Command { return &r.Command }),
)

var (
	maskedText = keys.NewParser(keys.Form{Schema: keys.AnyScalar, Store: keys.Masked}, keys.Word.Read)
	urlText    = keys.NewParser(keys.Form{Arg: "URL", Schema: keys.AnyScalar, Store: keys.StoreURL}, keys.Word.Read)
	webURL     = regexp.MustCompile(`^(?i)https?://`)
)

var readyURL = keys.Then(urlText, func(r keys.Reader, text string) (string, error) {
	r.Secrets().AddURL(text)
	if !webURL.MatchString(text) {
		return "", errors.New("it does not begin with http:// or https://")
	}
	_, err := readerOf(r).protocols.ParseURL(text)
	return text, err
})

func readReady(r keys.Reader, v keys.Value) (sign Ready, err error) {
	switch {
	case v.Kind == keys.List:
		sign.Command, err = command.Read(r, v)
		return sign, err
	case v.Kind == keys.Map && len(v.Map) != 1:
		return sign, errors.New("it takes one of address, url, log and command")
	case v.Kind == keys.Map:
		return readySign.Read(r, v)
	}
	text, err := keys.Word.Read(r, v)
	if err != nil {
		return sign, err
	}
	if _, notPort := strconv.Atoi(text); notPort == nil {
		return Ready{Address: "localhost:" + text}, spec.CheckAddress("localhost:" + text)
	}
	if webURL.MatchString(text) {
		sign.URL, err = readyURL.Read(r, v.WithText(text))
		return sign, err
	}
	sign.Address, err = address.Read(r, v.WithText(strings.TrimPrefix(text, "tcp://")))
	if err != nil {
		err = errors.New("it takes a port, HOST:PORT, an http:// URL, a command as a list, or {log: TEXT}")
	}
	return sign, err
}

func storeReady(v keys.Value, secrets secret.Set) any {
	switch v.Kind {
	case keys.List:
		return storeProgram(v, secrets)
	case keys.Map:
		return readySign.Store(v, secrets)
	}
	return keys.StoreURL(v, secrets)
}
