package servers

import (
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/thrift/idl"
)

// These turn each codec's types into plain ones, so that responses can be compared.

func protoFrom[T any, Message interface {
	*T
	proto.Message
}](text []byte) Message {
	message := Message(new(T))
	check(protojson.Unmarshal(text, message))
	return message
}

func fromProtobuf(heard *pb.RecordReply) answered {
	r := heard.Record
	record := &api.Record{
		ID: r.Id, Time: r.Time.AsTime(), Buyer: api.Buyer{Name: r.Buyer.Name, Account: r.Buyer.Account}, Tags: r.Tags, Note: r.Note,
	}
	for _, item := range r.Items {
		record.Items = append(record.Items, api.Item{SKU: item.Sku, Count: item.Count, Title: item.Title, Cents: item.Cents})
	}
	return answered{Record: record, Checksum: heard.Checksum}
}

func fromFlatBuffers(heard *fb.RecordReply) answered {
	r := heard.UnPack().Record
	record := &api.Record{
		ID: r.Id, Time: time.Unix(0, r.Time).UTC(), Buyer: api.Buyer(*r.Buyer), Tags: map[string]string{}, Note: r.Note,
	}
	for _, tag := range r.Tags {
		record.Tags[tag.Key] = tag.Value
	}
	for _, item := range r.Items {
		record.Items = append(record.Items, api.Item{SKU: item.Sku, Count: item.Count, Title: item.Title, Cents: item.Cents})
	}
	return answered{Record: record, Checksum: heard.Checksum()}
}

func fromThrift(r *idl.Record) *api.Record {
	record := &api.Record{ID: r.ID, Time: time.Unix(0, r.Time).UTC(), Buyer: api.Buyer(*r.Buyer), Tags: r.Tags, Note: r.Note}
	for _, item := range r.Items {
		record.Items = append(record.Items, api.Item{SKU: item.Sku, Count: item.Count, Title: item.Title, Cents: item.Cents})
	}
	return record
}

type graphQLResponse struct {
	Checksum uint32 `json:",string"`
	Record   struct {
		ID    int64 `json:",string"`
		Time  time.Time
		Buyer struct {
			Name    string
			Account int64 `json:",string"`
		}
		Tags  []struct{ Key, Value string }
		Items []struct {
			SKU   string
			Count int32
			Title string
			Cents int64 `json:",string"`
		}
		Note string
	}
}

func (heard *graphQLResponse) plain() answered {
	r := heard.Record
	record := &api.Record{ID: r.ID, Time: r.Time, Buyer: api.Buyer(r.Buyer), Tags: map[string]string{}, Note: r.Note}
	for _, tag := range r.Tags {
		record.Tags[tag.Key] = tag.Value
	}
	for _, item := range r.Items {
		record.Items = append(record.Items, api.Item(item))
	}
	return answered{Record: record, Checksum: heard.Checksum}
}
