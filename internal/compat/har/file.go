package har

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/jsonsize"
	"rpclab/internal/compat/draft"
	"rpclab/internal/keys"
)

// entry has what is read of one in HAR 1.2. The names that begin with _ are Chromium's and Playwright's.
type entry struct {
	StartedDateTime string
	Time            float64 // in milliseconds
	Request         request
	Response        response
	Cache           struct{ AfterRequest *struct{} }
	ServerIPAddress string
	ResourceType    string `json:"_resourceType"`
	FromCache       any    `json:"_fromCache"`

	start time.Time
}

type request struct {
	Method, URL, HTTPVersion string
	Headers, Cookies         []draft.Field
	BodySize                 float64
	PostData                 struct {
		content
		Params []struct {
			draft.Field
			FileName    *string
			ContentType string
		}
	}
}

type response struct {
	Status           int
	Headers, Cookies []draft.Field
	Content          content
	BodySize         float64
}

type content struct {
	MimeType, Text, Encoding string
	Size                     float64
}

func (c content) decoded() string {
	if c.Encoding != "base64" {
		return c.Text
	}
	data, err := base64.StdEncoding.DecodeString(c.Text)
	if err != nil {
		return c.Text
	}
	return string(data)
}

// readEntries returns them in the order of their start, which the format does not promise.
func readEntries(text []byte) ([]*entry, error) {
	type archive struct{ Log struct{ Entries []*entry } }
	if err := jsonsize.Check[archive](text); err != nil {
		return nil, fmt.Errorf("it is not HAR 1.2: %w", err)
	}
	var file archive
	err := json.Unmarshal(text, &file)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("it is not HAR 1.2: %s has the wrong type", wrong.Field)
	} else if err != nil {
		_, fault := keys.CheckJSON("line", text)
		return nil, errors.New(strings.Replace(cmp.Or(fault, err).Error(), "line:", "line ", 1))
	}
	entries := file.Log.Entries
	for i, e := range entries {
		if e == nil || e.Request.Method == "" || e.Request.URL == "" {
			return nil, fmt.Errorf("entry %d has no request with a method and a URL", i+1)
		}
		if e.start, err = time.Parse(time.RFC3339, e.StartedDateTime); err != nil {
			e.start, err = time.Parse("2006-01-02T15:04:05Z0700", e.StartedDateTime) // as strftime writes the zone
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d has no startedDateTime such as 2030-01-31T14:05:00.000Z", i+1)
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.start.Compare(b.start) })
	return entries, nil
}

func (e *entry) end() time.Time {
	return e.start.Add(time.Duration(min(max(e.Time, 0), 1e9) * float64(time.Millisecond)))
}

// isCached is true of a response that no server was asked for. Firefox tells it only by the lack of an address.
func (e *entry) isCached() bool {
	isMarked := e.FromCache != nil && e.FromCache != false && e.FromCache != ""
	return isMarked || e.Cache.AfterRequest != nil && e.ServerIPAddress == "" && e.Time == 0
}

// lacksContent is true of a page or JSON that was received and not kept, as Chrome forgets those from before a navigation.
func (e *entry) lacksContent() bool {
	got := e.Response.Content
	media := draft.MediaType(got.MimeType)
	hasValues := media == "text/html" || strings.HasSuffix(media, "json")
	return hasValues && e.Response.Status/100 == 2 && got.Text == "" && (got.Size > 0 || e.Response.BodySize > 0)
}

// cookies returns those that the response sets.
func (r *response) cookies() []draft.Field {
	set := slices.Clone(r.Cookies)
	for _, h := range r.Headers {
		if !strings.EqualFold(h.Name, "set-cookie") {
			continue
		}
		for line := range strings.Lines(h.Value) { // Firefox has them all in one header
			pair, _, _ := strings.Cut(line, ";")
			name, value, _ := strings.Cut(pair, "=")
			set = append(set, draft.Field{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
		}
	}
	return set
}

// setBody gives a call the request's body, which is recorded as text, as fields or as both.
func (r *request) setBody(c *draft.Call) {
	posted := r.PostData
	if posted.MimeType != "" && (posted.Text != "" || posted.Params != nil) {
		c.Default("Content-Type", posted.MimeType)
	}
	switch {
	case posted.Text != "":
		c.Data = new(posted.decoded())
	case len(posted.Params) == 0:
	case draft.MediaType(posted.MimeType) == "multipart/form-data":
		c.Remove("content-type")
		for _, p := range posted.Params {
			part := draft.Part{Field: p.Field, Type: p.ContentType, Upload: p.FileName != nil}
			if part.Upload {
				part.Filename = *p.FileName
			}
			c.Parts = append(c.Parts, part)
		}
	default:
		var pairs []string
		for _, p := range posted.Params {
			pairs = append(pairs, url.QueryEscape(p.Name)+"="+url.QueryEscape(p.Value))
		}
		c.Data = new(strings.Join(pairs, "&"))
	}
}
