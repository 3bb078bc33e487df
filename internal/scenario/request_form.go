package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/action"
	"rpclab/internal/base/lazy"
	"rpclab/internal/keys"
	"rpclab/internal/payload"
	"rpclab/internal/spec"
)

const (
	urlencodedType = "application/x-www-form-urlencoded"
	multipartType  = "multipart/form-data"
	// boundary is always the same, so that a form's bytes are too: in each trial, in each shard and in a fingerprint.
	boundary = "rpclab-form-5c1e8f0b7a3d4e96"
)

// form is a body of fields. It becomes the call's data once all layers are known, as they say whether it is a template.
type form struct {
	media  string
	fields []formField
}

type formField struct {
	name, value string
	// The rest is for multipart.
	file, filename, media string
	content               []byte
}

var (
	partRecord = keys.Record(formField{},
		keys.Into("file", "a file to send unchanged", keys.Path, func(f *formField) *string { return &f.file }),
		keys.Into("filename", "the name to send for it (its own)", keys.Text, func(f *formField) *string { return &f.filename }),
		keys.Into("value", "text, in place of a file", keys.Text, func(f *formField) *string { return &f.value }),
		keys.Into("type", "its content type (for a file, what it looks like)", keys.Word, func(f *formField) *string { return &f.media }),
	)
	urlencodedForm = fieldsForm("NAME=VALUE", keys.AnyScalar)
	multipartForm  = fieldsForm("NAME=VALUE|@FILE", keys.AnyOf(keys.AnyScalar, partRecord.Schema))
)

func fieldsForm(arg string, value keys.Schema) keys.Form {
	form := keys.NamedForm(arg, keys.OneOrList(value))
	form.FreeText = true
	form.Store = keys.StoreNames
	return form
}

// setForm takes null for no body, as setData does.
func setForm(media string) setter {
	return func(o *options, v keys.Value) error {
		if err := setData(o, keys.Value{Kind: keys.Null}); err != nil || v.Kind == keys.Null {
			return err
		}
		f := &form{media: media}
		o.request.form = f
		o.request.givesData = true
		for i, item := range v.Items() {
			entries, err := f.entriesOf(item, i)
			if err == nil {
				err = f.add(o, entries)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// entriesOf takes a map, or a text of NAME=VALUE. In a flag for multipart, NAME=@FILE is a file.
func (f *form) entriesOf(item keys.Value, place int) ([]keys.Entry, error) {
	if item.Kind == keys.Map {
		return item.Map, nil
	}
	name, value, ok := strings.Cut(item.Text, "=")
	if !ok || name == "" {
		return nil, keys.At(item.Where, fmt.Errorf("item %d is not in the form NAME=VALUE", place+1))
	}
	item.Text = value
	if file, isFile := strings.CutPrefix(value, "@"); isFile && item.Dir == "" && f.media == multipartType {
		item = keys.Of(map[string]string{"file": file})
	}
	return []keys.Entry{{Key: name, Value: item}}, nil
}

func (f *form) add(o *options, entries []keys.Entry) error {
	for _, entry := range entries {
		values := entry.Value.Items()
		if entry.Value.Kind == keys.Null {
			return keys.At(entry.Where, errors.New(`a field has no value; write "" for an empty one`))
		}
		if len(f.fields)+len(values) > keys.MaxItems {
			return keys.ErrTooMany
		}
		for _, v := range values {
			field, err := f.read(o, v)
			if err != nil {
				return keys.At(v.Where, err)
			}
			field.name = entry.Key
			o.secrets.AddField(field.name, field.value)
			f.fields = append(f.fields, field)
		}
	}
	return nil
}

func (f *form) read(o *options, v keys.Value) (field formField, err error) {
	if v.Kind != keys.Map || f.media != multipartType {
		field.value, err = keys.Text.Read(o, v)
		return field, err
	}
	field, err = partRecord.Read(o, v)
	switch {
	case err != nil:
		return field, err
	case (field.file == "") == (v.Find("value") == nil):
		return field, errors.New("a part has either a file or a value")
	case !httpguts.ValidHeaderFieldValue(field.media):
		return field, errors.New("a part's type holds a line break or another control character")
	case field.file == "":
		return field, nil
	}
	field.content, err = o.read(field.file)
	o.secrets = append(o.secrets, o.secretsIn(field.file, field.content)...)
	// A type by the extension would depend on each machine's own table of them.
	field.media = cmp.Or(field.media, http.DetectContentType(field.content))
	return field, err
}

// settleForm makes a form the call's data, and gives it its content type.
func (o *options) settleForm() (err error) {
	f := o.request.form
	if f == nil {
		return nil
	}
	if !o.group.Can(spec.Forms) {
		return fmt.Errorf("form and multipart do not apply to %s", o.protocolName())
	}
	w := formWriter{dialect: o.call.Templates}
	if !slices.ContainsFunc(f.fields, formField.hasAction) {
		w.dialect = "off"
	}
	contentType := f.media
	if f.media == multipartType {
		contentType += "; boundary=" + boundary
		w.multipart(f.fields)
	} else {
		w.urlencoded(f.fields)
	}
	o.call.Data = append([]byte{}, w.Bytes()...)
	o.call.Binary = w.dialect == "off"
	if w.err != nil {
		return w.err
	}
	return o.settleFormType(f.media, contentType)
}

func (f formField) hasAction() bool { return strings.Contains(f.name+" "+f.value+" "+f.filename, "{{") }

// settleFormType replaces a Content-Type of JSON, which is meant for the scenario's other calls.
func (o *options) settleFormType(media, contentType string) error {
	for _, h := range o.call.Header {
		switch typed, _, _ := mime.ParseMediaType(h.Value); {
		case h.Name != "content-type", strings.HasSuffix(typed, "json"):
		case typed != media:
			return fmt.Errorf("leave out the header Content-Type: a form of this kind is %s", media)
		case typed == urlencodedType: // perhaps with a charset
			return nil
		}
	}
	o.call.Header = spec.Overlay(o.call.Header, []spec.Header{{Name: "content-type", Value: contentType}})
	return nil
}

// formWriter writes a form as a template in that dialect, or with "off" as the body itself.
type formWriter struct {
	bytes.Buffer
	dialect string
	err     error
}

// write escapes a field's text, and leaves its actions, whose values are escaped as they are rendered.
func (w *formWriter) write(text string, escape func(string) string) {
	if w.dialect == "off" {
		w.WriteString(escape(text))
		return
	}
	w.WriteString(action.ConvertOutside(text, func(outside string) string {
		if strings.Contains(outside, "{{") {
			w.err = errors.New(`a field of its form has a {{ that is not closed; write {{"{{"}} for two braces`)
		}
		return escape(outside)
	}))
}

func (w *formWriter) urlencoded(fields []formField) {
	for i, f := range fields {
		if i > 0 {
			w.WriteByte('&')
		}
		w.write(f.name, url.QueryEscape)
		w.WriteByte('=')
		w.write(f.value, url.QueryEscape)
	}
}

// multipart follows RFC 7578. mime/multipart would escape the quotes inside an action.
func (w *formWriter) multipart(fields []formField) {
	for _, f := range fields {
		if strings.Contains(f.value, boundary) || bytes.Contains(f.content, []byte(boundary)) {
			w.err = errors.New("a part of its form holds the boundary between the parts, " + boundary)
		}
		w.WriteString("--" + boundary + "\r\nContent-Disposition: form-data")
		w.parameter("name", f.name)
		if f.filename != "" {
			w.parameter("filename", f.filename)
		} else if f.file != "" {
			w.parameter("filename", string(w.literal([]byte(filepath.Base(f.file)))))
		}
		if f.media != "" {
			w.WriteString("\r\nContent-Type: " + f.media)
		}
		w.WriteString("\r\n\r\n" + f.value)
		w.Write(w.literal(f.content))
		w.WriteString("\r\n")
	}
	w.WriteString("--" + boundary + "--\r\n")
}

// literal returns the template that renders as those bytes.
func (w *formWriter) literal(data []byte) []byte {
	if w.dialect == "off" {
		return data
	}
	return bytes.ReplaceAll(data, []byte("{{"), []byte(`{{"{{"}}`))
}

var (
	printsNothing = lazy.Regexp(`^\{\{-?\s*(?:(?:if|else|end|range|with|break|continue)\b|/\*|\$\w*\s*:?=)`)
	actionEnd     = lazy.Regexp(`(\s-)?\}\}$`)
)

// parameter writes a part's name or filename. It alone needs escaping in a multipart body, so its actions ask for that.
func (w *formWriter) parameter(name, text string) {
	if w.dialect == "rpclab" {
		text = action.Pattern.ReplaceAllStringFunc(text, func(found string) string {
			if printsNothing().MatchString(found) {
				return found
			}
			return actionEnd().ReplaceAllString(found, " | "+payload.PartName+"$0")
		})
	}
	w.WriteString("; " + name + `="`)
	w.write(text, func(outside string) string { return string(payload.AppendPartName(nil, []byte(outside))) })
	w.WriteByte('"')
}
