// This program is built in a module of its own, which can import only rpclab's public packages.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"rpclab/load"
	"rpclab/load/grpc"
	"rpclab/load/http"
	"rpclab/result"
)

func main() {
	for _, client := range []load.Client{http.New(http.Options{URL: os.Args[1]}), grpc.New(grpc.Options{URL: os.Args[2]})} {
		trial, err := load.Run(context.Background(), load.Config{Client: client, Concurrency: 2, Requests: 20})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(trial.Protocol, trial.Requests.OK, trial.Role == result.RoleRun)
	}
}
