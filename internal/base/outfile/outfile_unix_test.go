//go:build unix

package outfile

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info.Mode()
}

func TestPermissionsAreOrdinaryOrKept(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("ordinary", nil, 0o666))
	must(t, os.WriteFile("private", nil, 0o600))
	for path, want := range map[string]fs.FileMode{"new": modeOf(t, "ordinary"), "private": 0o600} {
		must(t, Write(path, writing("new")))
		if got := modeOf(t, path); got != want {
			t.Errorf("%s has the mode %v, want %v", path, got, want)
		}
	}
}

func TestMissingPermissionIsRefused(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("locked", 0o555))
	must(t, os.WriteFile("read-only", []byte("old"), 0o444))
	assertRefused(t, "locked/r.json", `no permission to create files in the folder "locked"`)
	assertRefused(t, "read-only", "permission denied")
	assertHolds(t, "read-only", "old")
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("runs/today", 0o777))
	must(t, os.Symlink("runs/today", "linked"))
	must(t, os.Symlink("../r.json", "runs/today/latest"))
	for _, text := range []string{"through a dangling link", "over an earlier file"} {
		must(t, Write("linked/latest", writing(text)))
		assertHolds(t, "runs/r.json", text)
		if modeOf(t, "linked/latest").Type() != fs.ModeSymlink {
			t.Fatal("the link was replaced")
		}
	}
	must(t, os.Symlink("loop", "loop"))
	assertRefused(t, "loop", "symbolic links")
}

func TestAPipeIsWrittenDirectly(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o666))
	must(t, Check("pipe")) // with no reader yet
	written := make(chan error, 1)
	go func() { written <- Write("pipe", writing("new")) }()
	assertHolds(t, "pipe", "new")
	must(t, <-written)
	if modeOf(t, "pipe").Type() != fs.ModeNamedPipe {
		t.Error("the pipe was replaced")
	}
}

func TestRedirectedOutputKeepsWhatWasPrinted(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	must(t, err)
	defer log.Close()
	defer func(original *os.File) { os.Stdout = original }(os.Stdout)
	os.Stdout = log

	must(t, writing("before ")(log))
	must(t, Write("log", writing("result")))
	must(t, writing(" after")(log))
	assertHolds(t, "log", "before result after")
}

func TestAKillDuringASaveKeepsTheEarlierFile(t *testing.T) {
	const variable = "RPCLAB_TEST_DIE_SAVING"
	if path := os.Getenv(variable); path != "" {
		t.Fatal(Write(path, func(w io.Writer) error {
			_, _ = w.Write(make([]byte, 1<<20)) // past any buffer
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}))
	}
	path := filepath.Join(t.TempDir(), "result.json")
	if err := os.WriteFile(path, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), variable+"="+path)
	err := child.Run()
	if got, _ := os.ReadFile(path); string(got) != "earlier" || child.ProcessState.Exited() {
		t.Errorf("after %v the file has %.20q", err, got)
	}
}
