package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/catalog/api"
	"rpclab/stacks"
)

// quietSDK keeps the SDK from calling home, from making a certificate, and from needing ICU.
var quietSDK = []string{
	"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true",
	"DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH=false", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
}

var dotnet = Tool{
	Name: "dotnet", Dirs: []string{"$DOTNET_ROOT", "$HOME/.dotnet"}, Version: []string{"--version"}, Env: quietSDK, Min: "8",
	Linux: "sudo apt-get install dotnet-sdk-10.0 (on Debian, from packages.microsoft.com)", Mac: "brew install dotnet",
}

// Dotnet builds the one program of both stacks, and starts it as that kind.
func Dotnet(kind string) *Recipe {
	return &Recipe{
		Name: "dotnet", Source: stacks.Source, Runtime: ".NET SDK", Tools: []Tool{dotnet}, Discard: []string{"bin", "obj"},
		Steps: func(b Build) []Step {
			return []Step{{Doing: "compiling", Command: Command{Env: quietSDK, Args: []string{
				b.Tool("dotnet"), "publish", "--configuration", "Release", "--output", "out", "--disable-build-servers",
				// The folders above the cache are the user's, and may hold build settings of theirs.
				"-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false",
			}}}}
		},
		Start: func(b Build, settings map[string]string, cores int) Command {
			return Command{Args: []string{b.Tool("dotnet"), b.Path("out/Stack.dll"), kind}, Env: dotnetEnvironment(settings, cores)}
		},
	}
}

// dotnetEnvironment takes settings that have been checked. It gives the program times and sizes as plain numbers.
func dotnetEnvironment(settings map[string]string, cores int) []string {
	// On one core .NET waits ten times as long before it optimizes, and a warm-up would end on unoptimized code.
	env := []string{"DOTNET_PROCESSOR_COUNT=" + strconv.Itoa(cores), "DOTNET_TC_DelaySingleProcMultiplier=1"}
	// A replica that is killed would leave its debugger's pipes and its diagnostic socket among the temporary files.
	env = append(env, "DOTNET_EnableDiagnostics=0")
	if gc := settings["gc"]; gc != "" {
		env = append(env,
			"DOTNET_gcServer="+digit(strings.HasPrefix(gc, "server")),
			"DOTNET_gcConcurrent="+digit(!strings.HasSuffix(gc, "-nonconcurrent")))
	}
	if delay, err := time.ParseDuration(settings["delay"]); err == nil {
		env = append(env, fmt.Sprint("RPCLAB_SET_DELAY=", delay.Milliseconds()))
	}
	if window, ok := units.ParseSize(settings["http2-window"]); ok {
		env = append(env, fmt.Sprint("RPCLAB_SET_HTTP2_WINDOW=", window))
	}
	return env
}

func digit(on bool) string {
	if on {
		return "1"
	}
	return "0"
}

const (
	jdkOnLinux = "sudo apt-get install default-jdk-headless"
	jdkOnMac   = "brew install --cask temurin"
)

var javaTools = []Tool{
	{Name: "java", Dirs: []string{"$JAVA_HOME/bin"}, Version: []string{"--version"}, Min: "17", Linux: jdkOnLinux, Mac: jdkOnMac},
	{Name: "javac", Dirs: []string{"$JAVA_HOME/bin"}, Linux: jdkOnLinux, Mac: jdkOnMac}, // which a bare runtime lacks
	{Name: "mvn", Linux: "sudo apt-get install maven", Mac: "brew install maven"},
}

// JavaCollector is always named to the JVM, which by itself would take Serial on one core and G1 on two.
const JavaCollector = "g1"

var collectorFlags = map[string]string{"parallel": "-XX:+UseParallelGC", "g1": "-XX:+UseG1GC", "zgc": "-XX:+UseZGC"}

func Java() *Recipe {
	return &Recipe{
		Name: "java-grpc", Source: stacks.Source, Beside: withProto,
		Runtime: "Java", Tools: javaTools, Discard: []string{"target"},
		Steps: func(b Build) []Step {
			return []Step{step("fetching grpc-java and compiling",
				b.Tool("mvn"), "--batch-mode", "--quiet", "--strict-checksums", "package")}
		},
		Start: func(b Build, settings map[string]string, cores int) Command {
			return Command{Args: []string{
				b.Tool("java"), collectorFlags[cmp.Or(settings["gc"], JavaCollector)],
				"-XX:ActiveProcessorCount=" + strconv.Itoa(cores), "-jar", b.Path("server.jar"),
			}}
		},
	}
}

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

// cargo must be as recent as the rust-version in Cargo.toml, which Debian's own may not be.
var cargo = Tool{
	Name: "cargo", Dirs: []string{"$CARGO_HOME/bin", "$HOME/.cargo/bin"}, Version: []string{"--version"}, Min: "1.88",
	Linux: "sudo apt-get install rustup gcc && rustup default stable (or get rustup from rustup.rs)", Mac: "brew install rust",
}

func Rust() *Recipe {
	return &Recipe{
		Name: "rust-tonic", Source: stacks.Source, Beside: withProto,
		Runtime: "Rust", Tools: []Tool{cargo}, Discard: []string{"target"},
		Steps: func(b Build) []Step {
			// install builds for release, and copies the program out of the target folder.
			return []Step{step("fetching tonic and compiling, which takes a minute or two",
				b.Tool("cargo"), "install", "--quiet", "--locked", "--no-track", "--path", ".", "--root", ".", "--target-dir", "target")}
		},
		Start: func(b Build, settings map[string]string, _ int) Command {
			c := Command{Args: []string{b.Path("bin/rust-tonic")}}
			if runtime.GOOS == "windows" {
				c.Args[0] += ".exe"
			}
			if name := settings["allocator"]; name != "" {
				// The catalog has checked that it is there. For glibc it is empty, which overrides the user's own.
				library, _ := Allocator(name)
				c.Env = []string{"LD_PRELOAD=" + library}
			}
			return c
		},
	}
}

// preloads are the allocators that are not the C library's own, with their Debian packages.
var preloads = map[string]struct{ file, pkg string }{
	"tcmalloc": {"libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"},
	"jemalloc": {"libjemalloc.so.2", "libjemalloc2"},
}

// libraryDirs puts this architecture's first: the loader passes over another's library, and runs on with glibc's malloc.
var libraryDirs = []string{"/usr/lib/" + gnuMachines[runtime.GOARCH] + "-linux-gnu", "/usr/lib64", "/usr/local/lib", "/usr/lib"}

var gnuMachines = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}

// Allocator returns the library to preload, which for glibc is none.
func Allocator(name string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the setting allocator needs Linux")
	}
	preload, ok := preloads[name]
	if !ok {
		return "", nil
	}
	for _, dir := range libraryDirs {
		path := filepath.Join(dir, preload.file)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s was not found; %s", preload.file, remedy("sudo apt-get install "+preload.pkg, ""))
}
