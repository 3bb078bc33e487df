// Package outfile writes the files that a user names as outputs, whole or not at all.
package outfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Check reports why Write would fail, so that no load is spent on a result that cannot
// be saved. It changes nothing.
func Check(path string) error {
	to, err := locate(path)
	if err != nil || to.direct() {
		return cannotWrite(path, err)
	}
	temp, err := to.createTemp()
	if err == nil {
		err = errors.Join(temp.Close(), os.Remove(temp.Name()))
	}
	return cannotWrite(path, err)
}

// Write replaces the file at path with what write produces, whole or not at all. It follows a
// symbolic link, and keeps an earlier file's permissions. A device, a pipe and the program's own
// standard streams cannot be replaced, so it writes straight to them. The path "-" is standard output.
func Write(path string, write func(io.Writer) error) error {
	to, err := locate(path)
	switch {
	case err != nil:
	case to.stream != nil:
		err = writeBuffered(to.stream, write)
	case to.direct():
		err = to.writeDirect(write)
	default:
		err = to.replace(write)
	}
	return cannotWrite(path, err)
}

// Replaceable reports whether a second Write would replace the first, and not add to it.
func Replaceable(path string) bool {
	to, err := locate(path)
	return err == nil && !to.direct()
}

// destination is where a path leads.
type destination struct {
	path    string
	earlier fs.FileInfo // nil if nothing is there yet
	stream  *os.File    // the standard stream that is open on it, if any
}

func (d destination) direct() bool {
	return d.stream != nil || d.earlier != nil && !d.earlier.Mode().IsRegular()
}

func locate(path string) (destination, error) {
	if path == "" {
		return destination{}, errors.New("give a file's name")
	}
	if path == "-" {
		return destination{path: path, stream: os.Stdout}, nil
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return destination{path: followLinks(path)}, nil
	}
	if err != nil {
		return destination{}, err
	}
	if info.IsDir() {
		return destination{}, errors.New("it is a folder; name a file in it")
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(info, open) {
			return destination{stream: stream}, nil
		}
	}
	if !info.Mode().IsRegular() {
		// A trial opening would block on a pipe, or end its reader's input.
		return destination{path: path, earlier: info}, nil
	}
	// Renaming needs only the folder's permission, and would override a read-only file's.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return destination{}, err
	}
	return destination{path: followLinks(path), earlier: info}, file.Close()
}

// followLinks returns the end of a chain of links, which need not exist, and must not be a loop.
// It never cleans a path: ".." after a linked folder is the system's to resolve.
func followLinks(path string) string {
	for {
		next, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if !filepath.IsAbs(next) {
			folder, _ := filepath.Split(path)
			next = folder + next
		}
		path = next
	}
}

// createTemp is os.CreateTemp beside the destination, with the permissions of an ordinary file.
func (d destination) createTemp() (*os.File, error) {
	folder, _ := filepath.Split(d.path)
	temp, err := os.OpenFile(folder+".rpclab-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the folder %q does not exist", filepath.Clean(folder))
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to create files in the folder %q", filepath.Clean(folder))
	}
	return temp, err
}

func (d destination) replace(write func(io.Writer) error) error {
	temp, err := d.createTemp()
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if d.earlier != nil {
		// Some file systems have no permissions, which is no reason to lose a result.
		_ = temp.Chmod(d.earlier.Mode().Perm())
	}
	if err := writeBuffered(temp, write); err != nil {
		return err
	}
	if err := errors.Join(temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), d.path)
}

func (d destination) writeDirect(write func(io.Writer) error) error {
	file, err := os.OpenFile(d.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(writeBuffered(file, write), file.Close())
}

func writeBuffered(w io.Writer, write func(io.Writer) error) error {
	buffered := bufio.NewWriter(w)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// cannotWrite names the user's path in place of the temporary file's and the system call.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	} else if onLink, ok := errors.AsType[*os.LinkError](err); ok {
		err = onLink.Err
	}
	return fmt.Errorf("cannot write %q: %w", path, err)
}
