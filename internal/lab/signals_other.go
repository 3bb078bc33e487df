//go:build !unix

package lab

import "os"

var signals = map[string]os.Signal{"KILL": os.Kill}
