//go:build !unix

package host

import "errors"

var errNoFileLimit = errors.New("checked only on Linux and macOS")

func fileLimit() (uint64, error)       { return 0, errNoFileLimit }
func serverFileLimit() (uint64, error) { return 0, errNoFileLimit }
