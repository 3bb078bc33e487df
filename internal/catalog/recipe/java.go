package recipe

import (
	"cmp"
	"fmt"
	"strconv"

	"rpclab/internal/base/units"
	"rpclab/stacks"
)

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

func Java() *Recipe { return maven("java-grpc", withProto, "fetching grpc-java and compiling") }

func JavaHTTP() *Recipe {
	return maven("java-http", nil, "fetching HttpCore and Jackson, and compiling")
}

// maven builds the server.jar of a folder's pom.xml.
func maven(name string, beside map[string][]byte, doing string) *Recipe {
	return &Recipe{
		Name: name, Source: stacks.Source, Beside: beside,
		Runtime: "Java", Tools: javaTools, Discard: []string{"target"},
		Steps: func(b Build) []Step {
			return []Step{step(doing, b.Tool("mvn"), "--batch-mode", "--quiet", "--strict-checksums", "package")}
		},
		Start: func(b Build, settings map[string]string, cores int) Command {
			return Command{Args: append(jvm(b, settings, cores), "-jar", b.Path("server.jar"))}
		},
	}
}

// jvm returns the java command with its options, for settings that have been checked.
func jvm(b Build, settings map[string]string, cores int) []string {
	collector := collectorFlags[cmp.Or(settings["gc"], JavaCollector)]
	args := []string{b.Tool("java"), collector, "-XX:ActiveProcessorCount=" + strconv.Itoa(cores)}
	if heap, ok := units.ParseSize(settings["heap"]); ok {
		args = append(args, fmt.Sprintf("-Xms%dk", heap>>10), fmt.Sprintf("-Xmx%dk", heap>>10))
	}
	return args
}

// VirtualThreads returns nil if the Java that would run a stack has them.
func VirtualThreads() error {
	const since = 21
	java, err := javaTools[0].Find()
	if err == nil && numbers(java.Version)[0] < since {
		return fmt.Errorf("virtual threads need Java %d or later, and java is version %s; put a newer JDK first on PATH",
			since, java.Version)
	}
	return err
}
