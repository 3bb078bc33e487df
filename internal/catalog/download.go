package catalog

import (
	"fmt"
	"strconv"

	"rpclab/internal/catalog/api"
)

// downloadRequest asks for size bytes, and sends none.
func (s Stack) downloadRequest(address string, size int) (Request, error) {
	if size > api.MaxSize {
		return Request{}, fmt.Errorf("a download has at most %d MiB, not %d bytes", api.MaxSize>>20, size)
	}
	request := s.RequestWith(address, api.CallDownload, &api.EchoMessage{})
	return Request{URL: request.URL + "?size=" + strconv.Itoa(size), Method: "GET", Keys: request.Keys}, nil
}
