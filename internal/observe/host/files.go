package host

import "math"

// MaxFiles returns how many files a process of this user's can hold once it has raised its own limit, or 0 if that is not known.
func MaxFiles() int {
	limit, _ := fileLimit()
	return int(min(limit, math.MaxInt32))
}
