package capacity

import "rpclab/internal/result"

// The bodies follow in the next commit.

func Next(c Config, past []*result.Trial) (Step, bool)          { panic("unwritten") }
func Judge(c Config, step Step, t *result.Trial) *result.Search { panic("unwritten") }
func Derive(unloaded []*result.Trial) string                    { panic("unwritten") }
func Conclude(c Config, past []*result.Trial) result.Capacity   { panic("unwritten") }
func Check(thresholds []string) error                           { panic("unwritten") }
