package scenario

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"rpclab/internal/catalog"
)

const profiled = "url: http://127.0.0.1:${port}\npprof: ${port}\nstart: ./plain ${port}\n"

func TestABuildNamesAnEarlierProfile(t *testing.T) {
	inFolder(t, "s.yaml", profiled+`
vary: {timeout: [1s, 2s]}
build: make ${profile.b}
data: ${profile.a}
targets:
  a: {build: make}
  b: {build: [sh, -c, 'make "${ profile.a }" $${profile.c}'], start: "./b ${port}"}
  c: {start: "./c ${port}"}
`)
	s := mustRead(t, "s.yaml", "s.yaml")
	var of [][]int
	for _, target := range s.Targets {
		of = append(of, nil)
		for _, use := range target.BuiltWith {
			of[len(of)-1] = append(of[len(of)-1], use.Of)
		}
	}
	equal(t, "the profiles, at two points of two files", of, [][]int{nil, {0}, {1}, nil, {3}, {4}, nil, {0}, {1}, nil, {3}, {4}})
	equal(t, "the script", s.Targets[1].Build.Args[2], `make "${profile.a}" ${profile.c}`)
	equal(t, "the body", string(firstCall(s).Data), "${profile.a}")
}

func TestBadProfilesAreRefused(t *testing.T) {
	const uses = `{build: "make ${profile.plain}", start: "./pgo ${port}"}`
	for text, words := range map[string]string{
		"targets: {plane: {}, b: " + uses + "}":                            `no target "plain"; the nearest is "plane"`,
		"targets: {b: " + uses + ", plain: {}}":                            "plain comes after b",
		"targets: {plain: " + uses + "}":                                   "with its own profile",
		`targets: {b: ` + uses + `, plain: {build: "make ${profile.b}"}}`:  "only an earlier target",
		"targets: {plain: {stack: http-json}, b: " + uses + ", c: {}}":     "has no pprof",
		"targets: {plain: {rate: 2x}, b: " + uses + "}":                    "a multiple of a capacity",
		`targets: {plain: {}, b: {build: "make ${profile.plain}"}}`:        "the same start",
		`targets: {plain: {}, b: {build: "make ${profile}"}}`:              "not one of ${profile.TARGET}",
		`targets: {plain: {}, b: {start: "./b ${port} ${profile.plain}"}}`: "only in a target's build",
		`services: {s: {start: ./s, build: "make ${profile.plain}"}}`:      "only in a target's build",
		"source: ladder":              "it needs a build",
		"source: stairs\nbuild: make": "ladder",
	} {
		inFolder(t, "s.yaml", profiled+text)
		refused(t, []string{"s.yaml"}, "s.yaml", words)
	}
}

func TestAProfileOfATargetThatIsLeftOutIsRefused(t *testing.T) {
	t.Setenv("PATH", inFolder(t, "s.yaml", profiled+`targets: {a: {source: ladder, build: make}, b: {build: "make ${profile.a}"}}`))
	refused(t, []string{"s.yaml"}, "s.yaml", "a cannot run here: go was not found")
}

func TestOnlyASourceWithARedisNeedsOne(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("go is stood in for by a shell's script")
	}
	t.Setenv("PATH", inFolder(t, "go", "#!/bin/sh\necho go version go1.99.0\n", "s.yaml", profiled+`
source: ladder
build: make
targets: {a: {}, b: {services: {redis: {start: "redis-server --port ${port.redis}"}}}, c: {}}
`))
	if err := os.Chmod("go", 0o700); err != nil {
		t.Fatal(err)
	}
	if catalog.LadderAvailable(true) == nil {
		t.Skip("redis-server is in a folder of daemons")
	}
	if omitted := mustRead(t, "s.yaml").Omitted; len(omitted) != 1 || !strings.Contains(omitted["b"], "redis-server was not found; install") {
		t.Errorf("left out: %v", omitted)
	}
}
