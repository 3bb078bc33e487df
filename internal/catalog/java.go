package catalog

import (
	"cmp"
	"strconv"

	"rpclab/internal/catalog/foreign"
	"rpclab/stacks"
)

const (
	jdkOnLinux = "sudo apt-get install default-jdk-headless"
	jdkOnMac   = "brew install --cask temurin"
)

var javaTools = []foreign.Tool{
	{Name: "java", Dirs: []string{"$JAVA_HOME/bin"}, Version: []string{"--version"}, Min: "17", Linux: jdkOnLinux, Mac: jdkOnMac},
	{Name: "javac", Dirs: []string{"$JAVA_HOME/bin"}, Linux: jdkOnLinux, Mac: jdkOnMac}, // which a bare runtime lacks
	{Name: "mvn", Linux: "sudo apt-get install maven", Mac: "brew install maven"},
}

// defaultCollector is always named to the JVM, which by itself would take Serial on one core and G1 on two.
const defaultCollector = "g1"

var collectorFlags = map[string]string{"parallel": "-XX:+UseParallelGC", "g1": "-XX:+UseG1GC", "zgc": "-XX:+UseZGC"}

func javaGRPC() Stack {
	return Stack{
		Name:        "java-grpc",
		Description: "gRPC with Protocol Buffers, in Java (grpc-java on Netty)",
		Caveat:      "unless gc is set, the collector is G1, even on one core",
		streams:     true,
		request:     describedRequest,
		otherRuntime: otherRuntime{
			like: "grpc-protobuf", recipe: javaRecipe(), jit: true, metrics: true,
			own: []ownSetting{{name: "gc", arg: "KIND", help: "the collector: parallel, g1 or zgc (g1)", check: oneOf("parallel", "g1", "zgc"), usual: defaultCollector}},
		},
	}
}

func javaRecipe() *foreign.Recipe {
	return &foreign.Recipe{
		Name: "java-grpc", Source: stacks.Source, Beside: withProto("stack.proto"),
		Runtime: "Java", Tools: javaTools, Discard: []string{"target"},
		Steps: func(b foreign.Build) []foreign.Step {
			return []foreign.Step{{Doing: "fetching grpc-java and compiling", Command: foreign.Command{Args: []string{
				b.Tool("mvn"), "--batch-mode", "--quiet", "--strict-checksums", "package",
			}}}}
		},
		Start: func(b foreign.Build, l foreign.Launch) foreign.Command {
			return foreign.Command{Args: []string{
				b.Tool("java"), collectorFlags[cmp.Or(l.Settings["gc"], defaultCollector)],
				"-XX:ActiveProcessorCount=" + strconv.Itoa(l.Cores), "-jar", b.Path("server.jar"),
			}}
		},
	}
}
