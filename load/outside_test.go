package load_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rpclab/internal/testserver"
)

// It takes the steps of docs/library.md, but for go mod tidy, which needs the network for the tests of dependencies.
func TestAModuleOutsideTheCheckout(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the Go compiler")
	}
	checkout, _ := filepath.Abs("..")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/outside")); err != nil {
		t.Fatal(err)
	}
	sums, err := os.ReadFile("../go.sum")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	goTool := func(args ...string) string {
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = dir
		command.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		command.Stderr = &stderr
		out, err := command.Output()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, &stderr)
		}
		return string(out)
	}
	goTool("mod", "init", "example.com/outside")
	goTool("mod", "edit", "-require=rpclab@v0.0.0", "-replace=rpclab="+checkout)

	web := testserver.HTTP{}.Start(t)
	rpc := testserver.GRPC{}.Start(t)
	out := goTool("run", "-mod=mod", ".", web.URL, rpc.URL+testserver.Unary)
	if want := "HTTP/1.1 20 true\ngRPC 20 true\n"; out != want || web.Calls() != 20 || rpc.Calls() != 20 {
		t.Errorf("got %q after %d and %d calls, want %q", out, web.Calls(), rpc.Calls(), want)
	}

	unwanted := regexp.MustCompile(`(?m)^rpclab/internal/(scenario|lab|report|analysis|servers|catalog|deploy|generate/(shard|fleet)|` +
		`protocol/(all|graphql|mqtt|netrpc|redis|thrift|websocket|webtransport))\b.*`)
	if linked := unwanted.FindAllString(goTool("list", "-deps", "."), -1); linked != nil {
		t.Errorf("it links %v", linked)
	}
}
