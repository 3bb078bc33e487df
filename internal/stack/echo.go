package stack

import (
	"net/http"

	"github.com/labstack/echo/v5"
	"github.com/labstack/echo/v5/middleware"
)

func echoJSON() Stack {
	return Stack{
		Name:        "echo-json",
		Description: "HTTP/1.1 with JSON (Echo)",
		serve:       overHTTP(echoRouter),
		request:     post,
	}
}

func echoRouter() http.Handler {
	router := echo.New()
	router.Use(middleware.Recover())
	for call, newRequest := range plainCalls {
		router.POST("/"+call, func(c *echo.Context) error {
			request := newRequest()
			if err := c.Bind(request); err != nil {
				return c.String(refusalStatus(err), refusal(err))
			}
			return c.JSON(http.StatusOK, request.Answer())
		})
	}
	return router
}
