// Package echo serves the stack on Echo.
package echo

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v5"
	"github.com/labstack/echo/v5/middleware"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/transport"
)

func Serve(ctx context.Context, o *transport.Options) error {
	router := echo.New()
	router.Use(middleware.Recover())
	for call, newRequest := range api.Unary {
		router.POST("/"+call, func(c *echo.Context) error {
			request := newRequest()
			if err := c.Bind(request); err != nil {
				return c.String(transport.Refusal(err))
			}
			response, err := o.Work.Answer(c.Request().Context(), request)
			if err != nil {
				return c.String(http.StatusServiceUnavailable, err.Error())
			}
			return c.JSON(http.StatusOK, response)
		})
	}
	return o.HTTP(ctx, transport.Timed(o.Work, router))
}
