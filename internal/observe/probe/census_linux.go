package probe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"rpclab/result"
)

// census keeps the most threads and open files that a tree had at once.
type census struct {
	threads, files int
	filesErr       error // why the last count of files failed
}

// countThreads costs one system call for each process, however many threads it has.
func (c *census) countThreads(members []*member) {
	total := 0
	for _, m := range members {
		var tasks unix.Stat_t
		if unix.Stat(fmt.Sprintf("/proc/%d/task", m.proc.PID), &tasks) == nil && m.lives() {
			total += max(int(tasks.Nlink)-2, 0) // a directory has a link for each one in it, and two more
		}
	}
	c.threads = max(c.threads, total)
}

// countFiles returns how many of them it had to list.
func (c *census) countFiles(members []*member) (listed int) {
	total := 0
	c.filesErr = nil
	for _, m := range members {
		n, wasListed, err := openFiles(m.proc.PID)
		if wasListed {
			listed += n
		}
		if err == nil && m.lives() {
			total += n
		} else if stat, statErr := m.proc.Stat(); statErr == nil && stat.State != "Z" && m.lives() {
			c.filesErr = err // a zombie has no files, though its directory is root's
		}
	}
	if c.filesErr == nil {
		c.files = max(c.files, total)
	}
	return listed
}

// openFiles counts a process's files. Since Linux 6.2 the directory's size is their number, which anyone may see.
func openFiles(pid int) (n int, listed bool, err error) {
	path := fmt.Sprintf("/proc/%d/fd", pid)
	var dir unix.Stat_t
	if err := unix.Stat(path, &dir); err != nil || dir.Size > 0 {
		return int(dir.Size), false, err
	}
	n, err = countEntries(path)
	return n, true, err
}

func countEntries(path string) (n int, _ error) {
	dir, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(256)
		n += len(names)
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *census) report(used *result.Process) error {
	used.Threads = c.threads
	switch {
	case errors.Is(c.filesErr, fs.ErrPermission):
		return errors.New("its open files are hidden: run rpclab as root, or as the server's user")
	case c.filesErr != nil:
		return fmt.Errorf("cannot count its open files: %w", c.filesErr)
	}
	used.OpenFiles = c.files
	return nil
}
