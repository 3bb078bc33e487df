package stack

import (
	"fmt"
	"os/exec"
	"runtime"
)

// program is a server of someone else's that a stack runs.
type program struct {
	name         string
	debian, brew string // its packages
}

// path also looks where packages put daemons, which is often not on a user's PATH.
func (p *program) path() (string, error) {
	for _, dir := range []string{"", "/usr/sbin/", "/usr/local/sbin/", "/opt/homebrew/sbin/"} {
		if path, err := exec.LookPath(dir + p.name); err == nil {
			return path, nil
		}
	}
	remedy := "install it and add it to PATH"
	switch runtime.GOOS {
	case "linux":
		remedy = "install it with: sudo apt-get install " + p.debian
	case "darwin":
		remedy = "install it with: brew install " + p.brew
	}
	return "", fmt.Errorf("%s was not found; %s", p.name, remedy)
}
