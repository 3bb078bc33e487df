package recipe

import (
	"fmt"

	"rpclab/stacks"
)

func JavaHTTP() *Recipe {
	return &Recipe{
		Name: "java-http", Source: stacks.Source, Runtime: "Java", Tools: javaTools, Discard: []string{"target"},
		Steps: func(b Build) []Step {
			return []Step{step("fetching HttpCore and Jackson, and compiling",
				b.Tool("mvn"), "--batch-mode", "--quiet", "--strict-checksums", "package")}
		},
		Start: func(b Build, settings map[string]string, cores int) Command {
			return Command{Args: append(jvm(b, settings, cores), "-jar", b.Path("server.jar"))}
		},
	}
}

// VirtualThreads returns nil if the Java that would run a stack has them.
func VirtualThreads() error {
	const since = 21
	java, err := javaTools[0].Find()
	if err == nil && numbers(java.Version)[0] < since {
		return fmt.Errorf("virtual threads need Java %d or later, and java is version %s; put a newer JDK first on PATH", since, java.Version)
	}
	return err
}
