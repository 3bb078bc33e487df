package middleware

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc/status"
)

const maxLogBytes = 64 << 20

func openLog() (*boundedLog, error) {
	file, err := os.CreateTemp("", "rpclab-log")
	if err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	_ = os.Remove(file.Name()) // already, in case rpclab is killed; Windows refuses until it is closed
	return &boundedLog{file: file, limit: maxLogBytes}, nil
}

// boundedLog writes over its beginning once it is full. slog makes one write at a time.
type boundedLog struct {
	file      *os.File
	at, limit int64
}

func (l *boundedLog) Write(line []byte) (int, error) {
	if l.at+int64(len(line)) > l.limit {
		l.at = 0
	}
	n, err := l.file.WriteAt(line, l.at)
	l.at += int64(n)
	return n, err
}

func (l *boundedLog) Close() error {
	defer os.Remove(l.file.Name())
	return l.file.Close()
}

// logLayer writes a line as each call ends, with no buffer.
func logLayer(to io.Writer) layer {
	logger := slog.New(slog.NewJSONHandler(to, nil))
	log := func(ctx context.Context, method, status string, began time.Time) {
		logger.LogAttrs(ctx, slog.LevelInfo, "call",
			slog.String("method", method), slog.String("status", status), slog.Duration("took_ns", time.Since(began)))
	}
	return newLayer(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		began := time.Now()
		response := notedStatus{w, http.StatusOK}
		next.ServeHTTP(&response, r)
		log(r.Context(), r.URL.Path, strconv.Itoa(response.status), began)
	}, func(ctx context.Context, method string, next func() error) error {
		began := time.Now()
		err := next()
		log(ctx, method, status.Code(err).String(), began)
		return err
	})
}

type notedStatus struct {
	http.ResponseWriter
	status int
}

func (n *notedStatus) WriteHeader(status int) {
	n.status = status
	n.ResponseWriter.WriteHeader(status)
}
