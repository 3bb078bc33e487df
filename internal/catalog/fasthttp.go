package catalog

import (
	"context"
	"encoding/json"
	"net"
	"strings"

	"github.com/valyala/fasthttp"

	"rpclab/internal/servers/handler"
)

func fasthttpJSON() Stack {
	return Stack{
		Name:        "fasthttp-json",
		Description: "HTTP/1.1 with JSON (fasthttp, encoding/json)",
		timeable:    true,
		library:     libraryFasthttp,
		serve:       serveWithFasthttp,
		request:     post,
	}
}

func serveWithFasthttp(ctx context.Context, o options) error {
	return overTCP(func(l net.Listener, work *handler.Work) error {
		answer := timedFasthttp(work, func(c *fasthttp.RequestCtx) { answerFasthttp(c, work) })
		return o.connections.serveFasthttp(&fasthttp.Server{Handler: answer, MaxRequestBodySize: maxRequestBytes}, l)
	})(ctx, o)
}

func answerFasthttp(c *fasthttp.RequestCtx, work *handler.Work) {
	newRequest, ok := plainCalls[strings.TrimPrefix(string(c.Path()), "/")]
	if !ok {
		c.NotFound()
		return
	}
	if !c.IsPost() {
		c.Error("the method must be POST", fasthttp.StatusMethodNotAllowed)
		return
	}
	request := newRequest()
	if err := json.Unmarshal(c.PostBody(), request); err != nil {
		c.Error(refusal(err), fasthttp.StatusBadRequest)
		return
	}
	response, err := work.Answer(c, request) // as a context, c ends with the server and not when its client leaves
	if err != nil {
		c.Error(err.Error(), fasthttp.StatusServiceUnavailable)
		return
	}
	c.SetContentType("application/json")
	if err := json.NewEncoder(c).Encode(response); err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
