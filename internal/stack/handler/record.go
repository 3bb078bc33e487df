package handler

import "time"

// EchoMessage is the echo call's request, and its reply.
type EchoMessage struct {
	Message string `json:"message"`
}

// Record is an order in a shop, for the codecs that work on plain Go types. Its JSON is also valid
// protojson for the same record in Protocol Buffers, and like that it omits empty fields.
type Record struct {
	ID    int64             `json:"id,omitempty"`
	Time  time.Time         `json:"time,omitzero"`
	Buyer Buyer             `json:"buyer,omitzero"`
	Tags  map[string]string `json:"tags,omitempty"`
	Items []Item            `json:"items,omitempty"`
	Note  string            `json:"note,omitempty"`
}

// Buyer is who placed an order.
type Buyer struct {
	Name    string `json:"name,omitempty"`
	Account int64  `json:"account,omitempty"`
}

// Item is one line of an order.
type Item struct {
	SKU   string `json:"sku,omitempty"`
	Count int32  `json:"count,omitempty"`
	Title string `json:"title,omitempty"`
	Cents int64  `json:"cents,omitempty"`
}

// RecordReply is the record call's reply.
type RecordReply struct {
	Record   *Record `json:"record"`
	Checksum uint32  `json:"checksum"`
}

// Sum implements [Readable].
func (r *Record) Sum(sum Checksum) Checksum {
	sum = sum.Int(r.ID).Time(r.Time)
	sum = sum.Text(r.Buyer.Name).Int(r.Buyer.Account)
	sum = sum.Map(r.Tags)
	for i := range r.Items {
		item := &r.Items[i]
		sum = sum.Text(item.SKU).Int(int64(item.Count)).Text(item.Title).Int(item.Cents)
	}
	return sum.Text(r.Note)
}
