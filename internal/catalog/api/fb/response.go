package fb

import flatbuffers "github.com/google/flatbuffers/go"

// firstBytes is the size at which a builder starts, as in the FlatBuffers tutorial.
const firstBytes = 1024

// BuildEcho returns a finished [EchoMessage].
func BuildEcho(message string) *flatbuffers.Builder {
	b := flatbuffers.NewBuilder(firstBytes)
	text := b.CreateString(message)
	EchoMessageStart(b)
	EchoMessageAddMessage(b, text)
	b.Finish(EchoMessageEnd(b))
	return b
}

// BuildReply returns a finished [RecordReply]. The record must have been through [Record.Sum], which
// vouches for its counts and lengths.
func BuildReply(r *Record, checksum uint32) *flatbuffers.Builder {
	b := flatbuffers.NewBuilder(firstBytes)
	record := r.build(b)
	RecordReplyStart(b)
	RecordReplyAddRecord(b, record)
	RecordReplyAddChecksum(b, checksum)
	b.Finish(RecordReplyEnd(b))
	return b
}

func (r *Record) build(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	var buyer flatbuffers.UOffsetT // 0 is left out
	if from := r.Buyer(new(Buyer)); from != nil {
		name := b.CreateByteString(from.Name())
		BuyerStart(b)
		BuyerAddName(b, name)
		BuyerAddAccount(b, from.Account())
		buyer = BuyerEnd(b)
	}
	tags := r.buildTags(b)
	items := r.buildItems(b)
	note := b.CreateByteString(r.Note())
	RecordStart(b)
	RecordAddId(b, r.Id())
	RecordAddTime(b, r.Time())
	RecordAddBuyer(b, buyer)
	RecordAddTags(b, tags)
	RecordAddItems(b, items)
	RecordAddNote(b, note)
	return RecordEnd(b)
}

func (r *Record) buildTags(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	var tag Tag
	tags := make([]flatbuffers.UOffsetT, r.TagsLength())
	for i := range tags {
		r.Tags(&tag, i)
		key := b.CreateByteString(tag.Key())
		value := b.CreateByteString(tag.Value())
		TagStart(b)
		TagAddKey(b, key)
		TagAddValue(b, value)
		tags[i] = TagEnd(b)
	}
	return b.CreateVectorOfTables(tags)
}

func (r *Record) buildItems(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	var item Item
	items := make([]flatbuffers.UOffsetT, r.ItemsLength())
	for i := range items {
		r.Items(&item, i)
		sku := b.CreateByteString(item.Sku())
		title := b.CreateByteString(item.Title())
		ItemStart(b)
		ItemAddSku(b, sku)
		ItemAddCount(b, item.Count())
		ItemAddTitle(b, title)
		ItemAddCents(b, item.Cents())
		items[i] = ItemEnd(b)
	}
	return b.CreateVectorOfTables(items)
}
