package api

import (
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// UnmarshalZeroCopy decodes MessagePack as the generated UnmarshalMsg does.
// But the request's strings point into body, which must not change while they are in use.
func UnmarshalZeroCopy(body []byte, request Plain) error {
	c := cursor{rest: body}
	switch request := request.(type) {
	case *Record:
		c.record(request)
	case *EchoMessage:
		for field := range c.fields {
			if field == "message" {
				request.Message = c.text()
			} else {
				c.skip()
			}
		}
	}
	return c.err
}

// cursor reads MessagePack. After its first error it reads only zero values.
type cursor struct {
	rest []byte
	err  error
}

func next[T any](c *cursor, read func([]byte) (T, []byte, error)) (value T) {
	if c.err == nil {
		value, c.rest, c.err = read(c.rest)
	}
	return value
}

func (c *cursor) text() string { return msgp.UnsafeString(next(c, msgp.ReadStringZC)) }

func (c *cursor) skip() {
	if c.err == nil {
		c.rest, c.err = msgp.Skip(c.rest)
	}
}

// count reads the header of a map or an array. It refuses a count that would take much memory for a short body.
func (c *cursor) count(header func([]byte) (uint32, []byte, error)) int {
	n := next(c, header)
	switch {
	case c.err != nil:
		return 0
	case n > MaxElements:
		c.err = msgp.ErrLimitExceeded
		return 0
	case int(n) > len(c.rest):
		c.err = msgp.ErrShortBytes
		return 0
	}
	return int(n)
}

// fields yields the keys of a map. The caller must read or skip each value.
func (c *cursor) fields(yield func(string) bool) {
	for range c.count(msgp.ReadMapHeaderBytes) {
		key := next(c, msgp.ReadMapKeyZC)
		if c.err != nil || !yield(msgp.UnsafeString(key)) {
			return
		}
	}
}

func (c *cursor) record(r *Record) {
	for field := range c.fields {
		switch field {
		case "id":
			r.ID = next(c, msgp.ReadInt64Bytes)
		case "time":
			r.Time = next(c, msgp.ReadTimeUTCBytes)
		case "buyer":
			c.buyer(&r.Buyer)
		case "tags":
			count := c.count(msgp.ReadMapHeaderBytes)
			if r.Tags == nil {
				r.Tags = make(map[string]string, count)
			}
			clear(r.Tags)
			for range count {
				key := c.text()
				r.Tags[key] = c.text()
			}
		case "items":
			count := c.count(msgp.ReadArrayHeaderBytes)
			r.Items = slices.Grow(r.Items[:0], count)[:count]
			for i := range r.Items {
				c.item(&r.Items[i])
			}
		case "note":
			r.Note = c.text()
		default:
			c.skip()
		}
	}
}

func (c *cursor) buyer(buyer *Buyer) {
	for field := range c.fields {
		switch field {
		case "name":
			buyer.Name = c.text()
		case "account":
			buyer.Account = next(c, msgp.ReadInt64Bytes)
		default:
			c.skip()
		}
	}
}

func (c *cursor) item(item *Item) {
	for field := range c.fields {
		switch field {
		case "sku":
			item.SKU = c.text()
		case "count":
			item.Count = next(c, msgp.ReadInt32Bytes)
		case "title":
			item.Title = c.text()
		case "cents":
			item.Cents = next(c, msgp.ReadInt64Bytes)
		default:
			c.skip()
		}
	}
}
