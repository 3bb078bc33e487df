// Package idl is the stacks' service in Thrift. The handler reads the generated structs as they are.
package idl

import (
	_ "embed" // for Schema
	"time"

	"rpclab/internal/servers/handler"
)

//go:generate thrift --gen go:skip_remote -out .. stack.thrift
//go:generate thrift --gen json -out . stack.thrift

// Schema is stack.thrift as the compiler's JSON dump, so that a client needs no compiler.
//
//go:embed stack.json
var Schema []byte

// FromPlain returns a record in the generated type.
func FromPlain(r *handler.Record) *Record {
	record := &Record{
		ID: r.ID, Time: r.Time.UnixNano(), Buyer: &Buyer{Name: r.Buyer.Name, Account: r.Buyer.Account},
		Tags: r.Tags, Note: r.Note,
	}
	for _, item := range r.Items {
		record.Items = append(record.Items, &Item{Sku: item.SKU, Count: item.Count, Title: item.Title, Cents: item.Cents})
	}
	return record
}

// Sum implements [handler.Readable].
func (r *Record) Sum(sum handler.Checksum) handler.Checksum {
	var buyer Buyer
	if r.Buyer != nil {
		buyer = *r.Buyer
	}
	sum = sum.Int(r.ID).Time(time.Unix(0, r.Time))
	sum = sum.Text(buyer.Name).Int(buyer.Account)
	sum = sum.Map(r.Tags)
	for _, item := range r.Items {
		sum = sum.Text(item.Sku).Int(int64(item.Count)).Text(item.Title).Int(item.Cents)
	}
	return sum.Text(r.Note)
}
