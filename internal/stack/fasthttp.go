package stack

import (
	"encoding/json"
	"net"
	"strings"

	"github.com/valyala/fasthttp"
)

func fasthttpJSON() Stack {
	return Stack{
		Name:        "fasthttp-json",
		Description: "HTTP/1.1 with JSON (fasthttp, encoding/json)",
		serve: overTCP(func(l net.Listener) error {
			return (&fasthttp.Server{Handler: answerFasthttp, MaxRequestBodySize: maxRequestBytes}).Serve(l)
		}),
		request: post,
	}
}

func answerFasthttp(c *fasthttp.RequestCtx) {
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
	c.SetContentType("application/json")
	if err := json.NewEncoder(c).Encode(request.Answer()); err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}
