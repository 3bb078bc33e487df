package scrape

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// maxPageBytes bounds a page, and a profile both as it is sent and decompressed.
const maxPageBytes = 16 << 20

// A fault says what is wrong with an endpoint and what to do, as the end of a sentence. It holds
// nothing of the URL, which may have credentials, and nothing that changes from one try to the next.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errUnreachable fault = "could not be reached; check its address and scheme, and that the server serves it"
	errHangs       fault = "did not answer in time; check its address, and whether the server is too busy to answer"
	errUntrusted   fault = "has a certificate that this machine does not trust; " +
		"add its authority to the system's, or use a plain HTTP address"
	errElsewhere  fault = "redirects to another host, or without end; give the address that it leads to"
	errHuge       fault = "is larger than the limit of 16 MiB; have the server give less"
	errCutShort   fault = "broke off its answer; check whether the server or a proxy before it limits the time or size of one"
	errNotFound   fault = "was not found (HTTP 404); check its path, and that the server serves it"
	errBusy       fault = "is already being taken by someone else, and Go takes one at a time; stop the other profiler"
	errWriteLimit fault = "would outlast the server's WriteTimeout; raise that, or serve pprof on a listener without one"
)

func metricsAddress(text string) *url.URL {
	u, _ := url.Parse(text) // a Config's are valid
	u.Path = cmp.Or(u.Path, "/metrics")
	return u
}

// pprofAddress returns the address of pprof's index.
func pprofAddress(text string) *url.URL {
	u, _ := url.Parse(text)
	u.Path = strings.TrimRight(u.Path, "/")
	if !strings.HasSuffix(u.Path, "/pprof") {
		u.Path += "/debug/pprof"
	}
	u.Path += "/"
	return u
}

// beside returns the address of a page near index, with the credentials and query of index.
func beside(index *url.URL, path, query string) *url.URL {
	u := index.JoinPath(path)
	u.RawQuery = strings.Trim(query+"&"+u.RawQuery, "&")
	return u
}

// newClient uses no proxy, and only HTTP/1.1, in which a request can be ended by closing half its connection.
func newClient() *http.Client {
	transport := &http.Transport{DisableCompression: true, MaxResponseHeaderBytes: 64 << 10, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(true)
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(earlier) > 3 {
			return errElsewhere
		}
		next.URL.User = earlier[0].URL.User
		return nil
	}}
}

// open returns a successful response, or a fault.
func open(ctx context.Context, client *http.Client, u *url.URL) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, errUnreachable
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4, */*;q=0.1")
	response, err := client.Do(request)
	if err != nil {
		return nil, faultOf(ctx, err, errUnreachable)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response, nil
}

func refusal(response *http.Response) fault {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 512)) // the status is enough without it
	switch status, said := response.StatusCode, string(text); {
	case status == http.StatusNotFound:
		return errNotFound
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault(fmt.Sprintf("refuses access (HTTP %d); put the user and password that it takes in its URL", status))
	case strings.Contains(said, "profiling already in use") || strings.Contains(said, "already enabled"):
		return errBusy
	case strings.Contains(said, "exceeds server's WriteTimeout"):
		return errWriteLimit
	default:
		return fault(fmt.Sprintf("answers with HTTP %d; check its address and the server's log", status))
	}
}

func faultOf(ctx context.Context, err error, otherwise fault) fault {
	if known, ok := errors.AsType[fault](err); ok {
		return known
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errUntrusted
	}
	if failed, ok := errors.AsType[net.Error](err); ctx.Err() != nil || ok && failed.Timeout() {
		return errHangs
	}
	return otherwise
}

// fetch returns a page and its header, or a fault.
func fetch(ctx context.Context, client *http.Client, u *url.URL) ([]byte, http.Header, error) {
	response, err := open(ctx, client, u)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	if response.ContentLength > maxPageBytes {
		return nil, nil, errHuge
	}
	page, err := readAtMost(response.Body, maxPageBytes, errHuge)
	if err != nil {
		return nil, nil, faultOf(ctx, err, errCutShort)
	}
	return page, response.Header, nil
}

func readAtMost(r io.Reader, limit int, past fault) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, past
	}
	return data, err
}
