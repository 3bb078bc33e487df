package api

import "time"

//go:generate go run github.com/tinylib/msgp@v1.6.5 -io=false -tests=false -o record_msgp.go

// MessagePack takes the standard timestamp, and no count above [MaxElements].
//msgp:newtime
//msgp:timezone utc
//msgp:limit arrays:1048576 maps:1048576

// EchoMessage is the echo call's request, and its response.
type EchoMessage struct {
	Message string `json:"message" msg:"message"`
}

// Record is an order in a shop, for the codecs that work on plain Go types. Its JSON is also valid
// protojson for the same record in Protocol Buffers, and like that it omits empty fields.
type Record struct {
	ID    int64             `json:"id,omitempty" msg:"id,omitempty"`
	Time  time.Time         `json:"time,omitzero" msg:"time,omitempty"`
	Buyer Buyer             `json:"buyer,omitzero" msg:"buyer,omitempty"`
	Tags  map[string]string `json:"tags,omitempty" msg:"tags,omitempty"`
	Items []Item            `json:"items,omitempty" msg:"items,omitempty"`
	Note  string            `json:"note,omitempty" msg:"note,omitempty"`
}

type Buyer struct {
	Name    string `json:"name,omitempty" msg:"name,omitempty"`
	Account int64  `json:"account,omitempty" msg:"account,omitempty"`
}

type Item struct {
	SKU   string `json:"sku,omitempty" msg:"sku,omitempty"`
	Count int32  `json:"count,omitempty" msg:"count,omitempty"`
	Title string `json:"title,omitempty" msg:"title,omitempty"`
	Cents int64  `json:"cents,omitempty" msg:"cents,omitempty"`
}

type RecordReply struct {
	Record   *Record `json:"record" msg:"record"`
	Checksum uint32  `json:"checksum" msg:"checksum"`
}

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

func (m *EchoMessage) Answer() any { return &EchoMessage{Message: m.Message} }

func (r *Record) Answer() any { return &RecordReply{Record: r, Checksum: Read(r)} }
