package graphql

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/graph-gophers/graphql-go"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
)

// Record is [api.Record] in GraphQL's terms, which have no map. It is both the input and the
// output, so the handler reads what the library decoded, and the library encodes from that.
type Record struct {
	ID    integer
	Time  graphql.Time
	Buyer buyer
	Tags  []tag
	Items []item
	Note  string
}

type buyer struct {
	Name    string
	Account integer
}

type tag struct {
	Key   string
	Value string
}

type item struct {
	SKU   string
	Count int32
	Title string
	Cents integer
}

type recordReply struct {
	Record   *Record
	Checksum integer
}

// Sum implements [api.Readable].
func (r *Record) Sum(sum api.Checksum) api.Checksum {
	sum = sum.Int(int64(r.ID)).Time(r.Time.Time)
	sum = sum.Text(r.Buyer.Name).Int(int64(r.Buyer.Account))
	var tags api.Checksum
	for _, tag := range r.Tags {
		tags += api.Entry(tag.Key, tag.Value)
	}
	sum = sum.Entries(tags)
	for i := range r.Items {
		item := &r.Items[i]
		sum = sum.Text(item.SKU).Int(int64(item.Count)).Text(item.Title).Int(int64(item.Cents))
	}
	return sum.Text(r.Note)
}

type resolver struct{ work *handler.Work }

func (r *resolver) Echo(ctx context.Context, args api.EchoMessage) (*api.EchoMessage, error) {
	if err := r.work.Do(ctx); err != nil {
		return nil, err
	}
	return &api.EchoMessage{Message: args.Message}, nil
}

func (r *resolver) Record(ctx context.Context, args struct{ Record Record }) (*recordReply, error) {
	if err := r.work.Do(ctx); err != nil {
		return nil, err
	}
	return &recordReply{Record: &args.Record, Checksum: integer(api.Read(&args.Record))}, nil
}

// integer is the scalar Int64.
type integer int64

func (integer) ImplementsGraphQLType(name string) bool { return name == "Int64" }

func (n integer) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(n), 10), nil }

// UnmarshalGraphQL also takes a number, if it cannot have lost a digit on the way.
func (n *integer) UnmarshalGraphQL(input any) error {
	switch input := input.(type) {
	case string:
		parsed, err := strconv.ParseInt(input, 10, 64)
		*n = integer(parsed)
		return err
	case int32:
		*n = integer(input)
		return nil
	case float64:
		if math.Abs(input) < 1<<53 && input == math.Trunc(input) {
			*n = integer(input)
			return nil
		}
	}
	return errors.New("an Int64 is an integer, written as a string from 2^53 up")
}
