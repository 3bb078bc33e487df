package catalog

import (
	"rpclab/internal/catalog/foreign"
	"rpclab/internal/servers/gql"
	"rpclab/internal/servers/handler"
	"rpclab/stacks"
)

const (
	nodeOnLinux = "sudo apt-get install nodejs npm"
	nodeOnMac   = "brew install node"
	nodeCaveat  = "one process, whose JavaScript runs on one core"
)

// onNode runs one script of the build that both stacks share.
func onNode(script, like string) otherRuntime {
	beside := withProto("stack.proto")
	beside["schema.graphql"] = []byte(gql.Schema)
	return otherRuntime{like: like, jit: true, metrics: true, recipe: &foreign.Recipe{
		Name: "node", Source: stacks.Source, Beside: beside, Runtime: "Node.js",
		Tools: []foreign.Tool{
			{Name: "node", Version: []string{"--version"}, Min: "20", Linux: nodeOnLinux, Mac: nodeOnMac},
			{Name: "npm", Linux: nodeOnLinux, Mac: nodeOnMac},
		},
		Steps: func(b foreign.Build) []foreign.Step {
			return []foreign.Step{{Doing: "installing grpc-js and Apollo Server", Command: foreign.Command{
				Args: []string{b.Tool("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"},
			}}}
		},
		Start: func(b foreign.Build, _ foreign.Launch) foreign.Command {
			return foreign.Command{Args: []string{b.Tool("node"), script}, Env: []string{"NODE_ENV=production"}}
		},
	}}
}

func nodeGRPC() Stack {
	return Stack{
		Name:         "node-grpc",
		Description:  "gRPC with Protocol Buffers, on Node.js (grpc-js, proto-loader)",
		Caveat:       nodeCaveat,
		streams:      true,
		request:      describedRequest,
		otherRuntime: onNode("grpc.js", "grpc-protobuf"),
	}
}

func nodeApollo() Stack {
	return Stack{
		Name:        "node-apollo",
		Description: "GraphQL over HTTP/1.1 with persisted queries, on Node.js (Apollo Server)",
		Caveat:      nodeCaveat,
		request: func(address, call string, message handler.Plain) Request {
			request := graphQL().request(address, call, message)
			request.Keys["persisted"] = "true"
			return request
		},
		otherRuntime: onNode("apollo.js", "graphql"),
	}
}
