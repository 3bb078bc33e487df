package catalog

import (
	"net/http"

	"rpclab/internal/servers/gql"
	"rpclab/internal/servers/handler"
)

func graphQL() Stack {
	return Stack{
		Name:        "graphql",
		Description: "GraphQL over HTTP/1.1 (net/http, graph-gophers/graphql-go)",
		library:     libraryNetHTTP,
		serve: overHTTP(func(work *handler.Work) http.Handler {
			mux := http.NewServeMux()
			mux.Handle("POST /graphql", gql.NewHandler(work))
			return mux
		}),
		request: func(address, _ string, message handler.Plain) Request {
			query, variables := gql.EchoQuery, any(message)
			if record, ok := message.(*handler.Record); ok {
				query = gql.RecordQuery
				variables = map[string]any{"record": gql.FromPlain(record)}
			}
			return Request{
				URL:  "graphql+http://" + address + "/graphql",
				Data: jsonText(variables),
				Keys: map[string]string{"query": query},
			}
		},
	}
}
