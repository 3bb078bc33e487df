// Package gql is the stacks' service in GraphQL. One set of types is both the input and the output,
// so the handler reads what the library decoded, and the library encodes from that.
package gql

import (
	"context"
	_ "embed" // for Schema
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/graph-gophers/graphql-go"

	"rpclab/internal/servers/handler"
)

// Schema is the service in GraphQL's schema language.
//
//go:embed schema.graphql
var Schema string

// The queries, which select every field.
const (
	EchoQuery   = `query($message:String!){echo(message:$message){message}}`
	RecordQuery = `query($record:RecordInput!){record(record:$record){` +
		`record{id time buyer{name account} tags{key value} items{sku count title cents} note} checksum}}`
)

// Record is [handler.Record] in GraphQL's terms, which have no map.
type Record struct {
	ID    integer      `json:"id"`
	Time  graphql.Time `json:"time"`
	Buyer buyer        `json:"buyer"`
	Tags  []tag        `json:"tags"`
	Items []item       `json:"items"`
	Note  string       `json:"note"`
}

type buyer struct {
	Name    string  `json:"name"`
	Account integer `json:"account"`
}

type tag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type item struct {
	SKU   string  `json:"sku"`
	Count int32   `json:"count"`
	Title string  `json:"title"`
	Cents integer `json:"cents"`
}

type recordReply struct {
	Record   *Record
	Checksum integer
}

// FromPlain returns a record whose JSON is a RecordInput, with its tags in order.
func FromPlain(r *handler.Record) *Record {
	record := &Record{
		ID: integer(r.ID), Time: graphql.Time{Time: r.Time}, Buyer: buyer{r.Buyer.Name, integer(r.Buyer.Account)},
		Tags: []tag{}, Items: []item{}, Note: r.Note,
	}
	for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
		record.Tags = append(record.Tags, tag{key, r.Tags[key]})
	}
	for _, from := range r.Items {
		record.Items = append(record.Items, item{from.SKU, from.Count, from.Title, integer(from.Cents)})
	}
	return record
}

// Sum implements [handler.Readable].
func (r *Record) Sum(sum handler.Checksum) handler.Checksum {
	sum = sum.Int(int64(r.ID)).Time(r.Time.Time)
	sum = sum.Text(r.Buyer.Name).Int(int64(r.Buyer.Account))
	var tags handler.Checksum
	for _, tag := range r.Tags {
		tags += handler.Entry(tag.Key, tag.Value)
	}
	sum = sum.Entries(tags)
	for i := range r.Items {
		item := &r.Items[i]
		sum = sum.Text(item.SKU).Int(int64(item.Count)).Text(item.Title).Int(int64(item.Cents))
	}
	return sum.Text(r.Note)
}

type resolver struct{ work *handler.Work }

func (r *resolver) Echo(ctx context.Context, args handler.EchoMessage) (*handler.EchoMessage, error) {
	if err := r.work.Do(ctx); err != nil {
		return nil, err
	}
	return &handler.EchoMessage{Message: handler.Echo(args.Message)}, nil
}

func (r *resolver) Record(ctx context.Context, args struct{ Record Record }) (*recordReply, error) {
	if err := r.work.Do(ctx); err != nil {
		return nil, err
	}
	return &recordReply{Record: &args.Record, Checksum: integer(handler.Read(&args.Record))}, nil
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
