// Package graphql serves the stack on graph-gophers/graphql-go.
package graphql

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/errors"

	"rpclab/internal/catalog/api"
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

// Serve answers GraphQL requests that are posted as JSON.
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
