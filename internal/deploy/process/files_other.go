//go:build !linux

package process

// RaiseFileLimit does nothing here.
func (*Process) RaiseFileLimit() {}
