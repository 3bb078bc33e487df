// Package graphql serves the stack on graph-gophers/graphql-go.
package graphql

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"sync"

	"github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/errors"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// The limits leave room for the introspection queries of common tools.
const (
	maxQueryBytes = 16 << 10
	maxDepth      = 20
	maxPersisted  = 1000
)

// server does what the library's relay.Handler does, and adds Apollo's automatic persisted queries.
// Only a query's text is kept: the library parses and validates it for each request.
type server struct {
	schema *graphql.Schema

	mu        sync.Mutex
	persisted map[string]string // by SHA-256, in hexadecimal
}

func Serve(ctx context.Context, o *transport.Options) error {
	schema := graphql.MustParseSchema(string(api.GraphQL), &resolver{o.Work}, graphql.UseStringDescriptions(),
		graphql.UseFieldResolvers(), graphql.MaxQueryLength(maxQueryBytes), graphql.MaxDepth(maxDepth))
	mux := http.NewServeMux()
	mux.Handle("POST /graphql", &server{schema: schema, persisted: map[string]string{}})
	return o.HTTP(ctx, mux)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query, OperationName string
		Variables            map[string]any
		Extensions           struct{ PersistedQuery struct{ SHA256Hash string } }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		transport.Refuse(w, err)
		return
	}
	var response *graphql.Response
	if query, err := s.query(request.Query, request.Extensions.PersistedQuery.SHA256Hash); err != nil {
		response = &graphql.Response{Errors: []*errors.QueryError{err}}
	} else {
		response = s.schema.Exec(r.Context(), query, request.OperationName, request.Variables)
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(response); err != nil {
		panic(http.ErrAbortHandler) // or half a response would pass for a success
	}
}

// query returns the query to run. A hash alone recalls a query, and a hash with its query stores it.
func (s *server) query(text, hash string) (string, *errors.QueryError) {
	if hash == "" || len(text) > maxQueryBytes {
		return text, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if text == "" {
		if text, ok := s.persisted[hash]; ok {
			return text, nil
		}
		return "", &errors.QueryError{Message: "PersistedQueryNotFound", Extensions: map[string]any{"code": "PERSISTED_QUERY_NOT_FOUND"}}
	}
	if sum := sha256.Sum256([]byte(text)); hash != hex.EncodeToString(sum[:]) {
		return "", errors.Errorf("sha256Hash is not the hash of the query")
	}
	if len(s.persisted) == maxPersisted {
		clear(s.persisted) // a client sends again what is not found
	}
	s.persisted[hash] = text
	return text, nil
}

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
	return errors.Errorf("an Int64 is an integer, written as a string from 2^53 up")
}
