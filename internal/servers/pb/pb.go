// Package pb is the stacks' service in Protocol Buffers. The handler reads the generated messages
// as they are, so that no stack pays for a conversion.
package pb

import (
	"rpclab/internal/catalog/api"
)

//go:generate buf generate ../../catalog/api

func (r *Record) Sum(sum api.Checksum) api.Checksum {
	sum = sum.Int(r.GetId()).Time(r.GetTime().AsTime())
	sum = sum.Text(r.GetBuyer().GetName()).Int(r.GetBuyer().GetAccount())
	sum = sum.Map(r.GetTags())
	for _, item := range r.GetItems() {
		sum = sum.Text(item.GetSku()).Int(int64(item.GetCount())).Text(item.GetTitle()).Int(item.GetCents())
	}
	return sum.Text(r.GetNote())
}
