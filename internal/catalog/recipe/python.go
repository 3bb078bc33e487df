package recipe

import (
	"runtime"

	"rpclab/stacks"
)

var python = Tool{
	Name: "python3", Min: "3.10",
	// Debian's python3 comes without ensurepip, which venv needs.
	Version: []string{"-I", "-c", "import ensurepip, platform; print(platform.python_version())"},
	Linux:   "sudo apt-get install python3-venv", Mac: "brew install python",
}

// inVenv runs the build's own Python, deaf to the user's PYTHON variables.
func inVenv(b Build, args ...string) Command {
	path := "venv/bin/python"
	if runtime.GOOS == "windows" {
		path = "venv/Scripts/python.exe"
	}
	return Command{Args: append([]string{b.Path(path), "-E"}, args...)}
}

func Python() *Recipe {
	return &Recipe{
		Name: "python", Source: stacks.Source, Beside: withProto, Runtime: "Python", Tools: []Tool{python},
		Steps: func(b Build) []Step {
			return []Step{
				step("making a virtual environment", b.Tool("python3"), "-I", "-m", "venv", "venv"),
				{"installing grpcio", inVenv(b, "-m", "pip", "install", "--quiet", "--disable-pip-version-check",
					"--no-input", "--no-deps", "--only-binary=:all:", "-r", "requirements.txt")},
				{"compiling the schema", inVenv(b, "-m", "grpc_tools.protoc",
					"-I.", "--python_out=.", "--pyi_out=.", "--grpc_python_out=.", "stack.proto")},
			}
		},
		Start: func(b Build, _ map[string]string, _ int) Command { return inVenv(b, "server.py") },
	}
}
