// Package debug serves a process's pprof, expvar and Prometheus pages, apart from what it is there to serve.
package debug

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"runtime"
	"time"
)

// Serve answers on l until the result is closed. No page gives the command line.
func Serve(l net.Listener) io.Closer {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	mux.HandleFunc("GET /debug/vars", serveVars)
	mux.Handle("GET /metrics", newMetricsPage())
	s := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.Serve(l) }() // a reader reports pages that are gone
	return s
}

// serveVars is expvar's page with memstats alone. Like expvar's, it stops the world for a moment.
func serveVars(w http.ResponseWriter, _ *http.Request) {
	var page struct {
		MemStats runtime.MemStats `json:"memstats"`
	}
	runtime.ReadMemStats(&page.MemStats)
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_ = json.NewEncoder(w).Encode(&page) // fails only if the client has gone
}
