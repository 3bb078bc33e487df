package fasthttp

import (
	"fmt"

	"github.com/valyala/fasthttp"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
)

// zeros is never written, so the kernel gives it no pages of its own.
var zeros [api.MaxSize]byte

// download answers /download?size=N with N bytes.
func download(c *fasthttp.RequestCtx, work *handler.Work) {
	size, err := c.QueryArgs().GetUint("size")
	if err != nil || size > len(zeros) {
		c.Error(fmt.Sprintf("size must be a number of bytes, up to %d", len(zeros)), fasthttp.StatusBadRequest)
		return
	}
	if _, err := work.Answer(c, &api.EchoMessage{}); err != nil {
		c.Error(err.Error(), fasthttp.StatusServiceUnavailable)
		return
	}
	c.SetContentType("application/octet-stream")
	c.Response.SetBodyRaw(zeros[:size])
}
