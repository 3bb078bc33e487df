//go:build unix

package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript reads a group's id, then kills the group when its input ends. Only rpclab holds
// the other end of that pipe, and the kernel closes it even after SIGKILL.
const watchdogScript = `trap '' HUP INT TERM; read group || exit; read _; kill -s KILL -- "-$group"`

// group is a process group, and the watchdog that kills it if rpclab dies. The watchdog has a
// group of its own, so that no signal to rpclab's group or to the server's can stop it.
type group struct {
	id       int
	watchdog *exec.Cmd
	lifeline io.Writer // the watchdog's input
	strays   strays
}

// startGroup starts cmd as the leader of a new group.
func startGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{watchdog: exec.Command("/bin/sh", "-c", watchdogScript)}
	g.watchdog.Env = []string{}
	g.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	g.lifeline, err = g.watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := g.watchdog.Start(); err != nil {
		return nil, fmt.Errorf("its watchdog needs a shell: %w", err)
	}

	cmd.SysProcAttr = leaderAttributes()
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	g.id = cmd.Process.Pid
	if _, err := fmt.Fprintln(g.lifeline, g.id); err != nil {
		_ = g.signal(os.Kill)
		_ = cmd.Wait()
		g.release()
		return nil, fmt.Errorf("its watchdog died: %w", err)
	}
	return g, nil
}

func (g *group) signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok {
		return fmt.Errorf("%v is not a signal of this system", signal)
	}
	g.strays.update(g.id) // first, as the signal may end their parents
	err := syscall.Kill(-g.id, number)
	reachedStray := g.strays.signal(number)
	switch {
	case !errors.Is(err, syscall.ESRCH):
		return err
	case reachedStray:
		return nil
	}
	return os.ErrProcessDone
}

// running reports whether any process of the group, or any stray, has yet to end.
func (g *group) running() bool {
	if syscall.Kill(-g.id, 0) == nil && !onlyZombies(g.id) {
		return true
	}
	g.strays.update(g.id)
	return len(g.strays) > 0
}

// release dismisses the watchdog, before the group's id can pass to a stranger.
func (g *group) release() {
	_ = g.watchdog.Process.Kill()
	_ = g.watchdog.Wait() // reports the kill, and closes the pipe
}
