package main

import (
	"encoding/json"
	"net/http"

	"rpclab/internal/catalog/api"
)

// maxRequestBytes is grpc-go's own limit.
const maxRequestBytes = 4 << 20

func jsonHandler(orders *store) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /record", func(w http.ResponseWriter, r *http.Request) {
		record := new(api.Record)
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(record); err != nil {
			http.Error(w, "decoding the request: "+err.Error(), http.StatusBadRequest)
			return
		}
		response := api.RecordReply{Record: record, Checksum: api.Read(record)}
		if err := orders.save(receipt{record.ID, response.Checksum}); err != nil {
			http.Error(w, "storing the record: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(&response) // fails only if the client has gone
	})
	return mux
}
