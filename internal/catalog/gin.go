package catalog

import (
	"net/http"

	"github.com/gin-gonic/gin"

	_ "rpclab/internal/servers/ginmode" // or Gin could panic before main
	"rpclab/internal/servers/handler"
)

func ginJSON() Stack {
	return Stack{
		Name:        "gin-json",
		Description: "HTTP/1.1 with JSON (Gin)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(ginRouter),
		request:     post,
	}
}

func ginRouter(work *handler.Work) http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.Recovery())
	for call, newRequest := range plainCalls {
		router.POST("/"+call, func(c *gin.Context) {
			request := newRequest()
			if err := c.ShouldBindJSON(request); err != nil {
				c.String(refusalStatus(err), "%s", refusal(err))
				return
			}
			response, err := work.Answer(c.Request.Context(), request)
			if err != nil {
				c.String(http.StatusServiceUnavailable, "%s", err)
				return
			}
			c.JSON(http.StatusOK, response)
		})
	}
	return timed(work, router)
}
