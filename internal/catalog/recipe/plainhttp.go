package recipe

import "fmt"

func JavaHTTP() *Recipe {
	return maven("java-http", nil, "fetching HttpCore and Jackson, and compiling")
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
