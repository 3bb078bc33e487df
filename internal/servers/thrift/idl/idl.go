// Package idl is the stacks' service in Thrift. The handler reads the generated structs as they are.
package idl

import (
	"time"

	"rpclab/internal/catalog/api"
)

//go:generate thrift --gen go:skip_remote -out .. ../../../catalog/api/stack.thrift

func (r *Record) Sum(sum api.Checksum) api.Checksum {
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
