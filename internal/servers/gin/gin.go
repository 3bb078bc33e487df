// Package gin serves the stack on Gin.
package gin

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"rpclab/internal/catalog/api"
	_ "rpclab/internal/servers/gin/ginmode" // or Gin could panic before main
	"rpclab/internal/servers/transport"
)

func Serve(ctx context.Context, o *transport.Options) error {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.Recovery())
	for call, newRequest := range api.Unary {
		router.POST("/"+call, func(c *gin.Context) {
			request := newRequest()
			if err := c.ShouldBindJSON(request); err != nil {
				status, text := transport.Refusal(err)
				c.String(status, "%s", text)
				return
			}
			response, err := o.Work.Answer(c.Request.Context(), request)
			if err != nil {
				c.String(http.StatusServiceUnavailable, "%s", err)
				return
			}
			c.JSON(http.StatusOK, response)
		})
	}
	return o.HTTP(ctx, transport.Timed(o.Work, router))
}
