//go:build !unix

package deploy

import "os"

var signals = map[string]os.Signal{"KILL": os.Kill}
