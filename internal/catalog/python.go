package catalog

import (
	"runtime"

	"rpclab/internal/catalog/foreign"
	"rpclab/stacks"
)

var python = foreign.Tool{
	Name: "python3", Min: "3.10",
	// Debian's python3 comes without ensurepip, which venv needs.
	Version: []string{"-I", "-c", "import ensurepip, platform; print(platform.python_version())"},
	Linux:   "sudo apt-get install python3-venv", Mac: "brew install python",
}

// inVenv runs the build's own Python, deaf to the user's PYTHON variables.
func inVenv(b foreign.Build, args ...string) foreign.Command {
	path := "venv/bin/python"
	if runtime.GOOS == "windows" {
		path = "venv/Scripts/python.exe"
	}
	return foreign.Command{Args: append([]string{b.Path(path), "-E"}, args...)}
}

func pythonGRPC() Stack {
	return Stack{
		Name:        "python-grpc",
		Description: "gRPC with Protocol Buffers, in Python (grpcio with asyncio)",
		Caveat:      "one process, whose Python code runs on one core at a time",
		streams:     true,
		request:     describedRequest,
		otherRuntime: otherRuntime{like: "grpc-protobuf", recipe: &foreign.Recipe{
			Name: "python", Source: stacks.Source, Beside: withProto("stack.proto"),
			Runtime: "Python", Tools: []foreign.Tool{python},
			Steps: func(b foreign.Build) []foreign.Step {
				return []foreign.Step{
					{Doing: "making a virtual environment", Command: foreign.Command{Args: []string{b.Tool("python3"), "-I", "-m", "venv", "venv"}}},
					{Doing: "installing grpcio", Command: inVenv(b, "-m", "pip", "install", "--quiet", "--disable-pip-version-check",
						"--no-input", "--no-deps", "--only-binary=:all:", "-r", "requirements.txt")},
					{Doing: "compiling the schema", Command: inVenv(b, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", "--pyi_out=.", "--grpc_python_out=.", "stack.proto")},
				}
			},
			Start: func(b foreign.Build, _ foreign.Launch) foreign.Command { return inVenv(b, "server.py") },
		}},
	}
}
