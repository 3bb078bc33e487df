package recipe

import (
	"rpclab/internal/catalog/api"
	"rpclab/stacks"
)

const (
	nodeOnLinux = "sudo apt-get install nodejs npm"
	nodeOnMac   = "brew install node"
)

// Node runs one script of the build that both of its stacks share.
func Node(script string) *Recipe {
	return &Recipe{
		Name: "node", Source: stacks.Source, Beside: map[string][]byte{"stack.proto": api.Proto, "schema.graphql": api.GraphQL},
		Runtime: "Node.js",
		Tools: []Tool{
			{Name: "node", Version: []string{"--version"}, Min: "20", Linux: nodeOnLinux, Mac: nodeOnMac},
			{Name: "npm", Linux: nodeOnLinux, Mac: nodeOnMac},
		},
		Steps: func(b Build) []Step {
			return []Step{step("installing grpc-js and Apollo Server",
				b.Tool("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")}
		},
		Start: func(b Build, _ map[string]string, _ int) Command {
			return Command{Args: []string{b.Tool("node"), script}, Env: []string{"NODE_ENV=production"}}
		},
	}
}
