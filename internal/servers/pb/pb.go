// Package pb is the stacks' service in Protocol Buffers. The handler reads the generated messages
// as they are, so that no stack pays for a conversion.
package pb

import "rpclab/internal/servers/handler"

//go:generate buf generate

// Sum implements [handler.Readable].
func (r *Record) Sum(sum handler.Checksum) handler.Checksum {
	sum = sum.Int(r.GetId()).Time(r.GetTime().AsTime())
	sum = sum.Text(r.GetBuyer().GetName()).Int(r.GetBuyer().GetAccount())
	sum = sum.Map(r.GetTags())
	for _, item := range r.GetItems() {
		sum = sum.Text(item.GetSku()).Int(int64(item.GetCount())).Text(item.GetTitle()).Int(item.GetCents())
	}
	return sum.Text(r.GetNote())
}
