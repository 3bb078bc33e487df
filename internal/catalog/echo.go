package catalog

import (
	"net/http"

	"github.com/labstack/echo/v5"
	"github.com/labstack/echo/v5/middleware"

	"rpclab/internal/servers/handler"
)

func echoJSON() Stack {
	return Stack{
		Name:        "echo-json",
		Description: "HTTP/1.1 with JSON (Echo)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(echoRouter),
		request:     post,
	}
}

func echoRouter(work *handler.Work) http.Handler {
	router := echo.New()
	router.Use(middleware.Recover())
	for call, newRequest := range plainCalls {
		router.POST("/"+call, func(c *echo.Context) error {
			request := newRequest()
			if err := c.Bind(request); err != nil {
				return c.String(refusalStatus(err), refusal(err))
			}
			response, err := work.Answer(c.Request().Context(), request)
			if err != nil {
				return c.String(http.StatusServiceUnavailable, err.Error())
			}
			return c.JSON(http.StatusOK, response)
		})
	}
	return timed(work, router)
}
