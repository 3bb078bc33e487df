//go:build unix && !linux && !darwin

package process

// listProcesses knows none here, so a signal reaches only a command's own group.
func listProcesses() []entry { return nil }
