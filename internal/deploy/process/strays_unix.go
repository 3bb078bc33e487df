//go:build unix

package process

import (
	"slices"
	"syscall"
)

// entry is a running process, as the system lists it.
type entry struct {
	pid, parent, group int
	// born tells it from a later process with the same id. Its unit is the system's.
	born uint64
}

// strays are a group's descendants in other groups, such as a stack's broker, or what timeout(1) and
// setsid(1) start. One that has been seen is remembered, as it may outlive its parent.
type strays []entry

// update drops those that have ended, and adds new descendants of the group or of the others.
func (s *strays) update(group int) {
	if len(*s) == 0 && syscall.Kill(-group, 0) != nil {
		return
	}
	var family []entry
	children := map[int][]entry{}
	for _, e := range listProcesses() {
		known := slices.ContainsFunc(*s, func(old entry) bool { return old.pid == e.pid && old.born == e.born })
		if known || e.group == group {
			family = append(family, e)
		} else {
			children[e.parent] = append(children[e.parent], e)
		}
	}
	for i := 0; i < len(family); i++ { // the list grows as it is walked
		family = append(family, children[family[i].pid]...)
	}
	*s = slices.DeleteFunc(family, func(e entry) bool { return e.group == group })
}

// signal reports whether it reached any. It follows an update.
func (s strays) signal(number syscall.Signal) (reached bool) {
	for _, e := range s {
		if syscall.Kill(e.pid, number) == nil {
			reached = true
		}
	}
	return reached
}
