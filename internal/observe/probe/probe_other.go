//go:build !linux

package probe

import (
	"fmt"
	"time"

	"rpclab/result"
)

// Only Linux can watch a process. Attach fails here, so no method is ever called.
type (
	Process struct{}
	Witness struct{}
)

func Attach(pid int, _ ...int) (*Process, error) {
	return nil, fmt.Errorf("cannot watch process %d: %w", pid, ErrUnsupported)
}

func (*Process) Begin()                             {}
func (*Process) End() (*result.Process, error)      { return nil, ErrUnsupported }
func (*Process) SoFar() *result.Process             { return nil }
func (*Process) Began() time.Time                   { return time.Time{} }
func (*Process) CPU() time.Duration                 { return 0 }
func (*Process) PIDs() []int                        { return nil }
func (*Process) CheckForks(int64) error             { return nil }
func (*Process) Lacks() []error                     { return nil }
func (*Process) Footprint() (rss uint64, files int) { return 0, 0 }
func (*Process) Reserved() uint64                   { return 0 }

func NewWitness(*Process) *Witness                  { return nil }
func (*Witness) Expect([]string)                    {}
func (*Witness) Doubt()                             {}
func (*Witness) MayRelay() bool                     { return false }
func (*Witness) Calls(Load) bool                    { return false }
func (*Witness) Close()                             {}
func (*Witness) Begin()                             {}
func (*Witness) StandsIn(string) error              { return nil }
func (*Witness) Served(Load, *result.Process) error { return nil }
func (*Witness) Forwards() bool                     { return false }

func Owners(string, string) ([]int, error) { return nil, ErrUnsupported }
func Roots([]int) []int                    { return nil }
func IsForwarder(int) bool                 { return false }
func NameOf(int) string                    { return "" }
func DescendsFrom(int, int) bool           { return false }

func Listener(string) int                   { return 0 }
func Writing(int) ([]string, error)         { return nil, ErrUnsupported }
func RuntimeOf(int) result.ServerRuntime    { return result.RuntimeNative }
func Busiest([]int) int                     { return 0 }
func AttachCgroup(string) (*Process, error) { return nil, ErrUnsupported }
