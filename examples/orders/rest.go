package main

import (
	"cmp"
	"encoding/json"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const maxBody = 1 << 20

var httpStatus = map[codes.Code]int{
	codes.InvalidArgument: http.StatusBadRequest,
	codes.NotFound:        http.StatusNotFound,
	codes.Unavailable:     http.StatusServiceUnavailable,
}

// restHandler uses encoding/json, as a REST service would, and not the slower protojson.
func restHandler(orders OrdersServer) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		order, err := orders.Get(r.Context(), &GetRequest{Id: r.PathValue("id")})
		respond(w, http.StatusOK, order, err)
	})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		order := new(Order)
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(order); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		order, err := orders.Create(r.Context(), order)
		respond(w, http.StatusCreated, order, err)
	})
	return mux
}

func respond(w http.ResponseWriter, success int, order *Order, err error) {
	if err != nil {
		failure := status.Convert(err)
		http.Error(w, failure.Message(), cmp.Or(httpStatus[failure.Code()], http.StatusInternalServerError))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(success)
	_ = json.NewEncoder(w).Encode(order) // it fails only if the client has gone
}
