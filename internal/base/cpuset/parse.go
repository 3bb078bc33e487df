package cpuset

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	// cpuLimit is the most CPUs that Linux can be built for.
	cpuLimit = 8192
	// longestList has room to name each of them.
	longestList = 5 * cpuLimit
)

// Parse reads a list as Linux writes it, such as "0-3,6". The CPUs come in rising order, each once.
func Parse(text string) ([]int, error) {
	if len(text) > longestList {
		return nil, fmt.Errorf("the list of CPUs is longer than %d characters; use ranges, such as 0-3,6", longestList)
	}
	var reach [cpuLimit]int // by the first CPU of a range, one past its last
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 64)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 64)
		switch {
		case firstErr != nil || lastErr != nil:
			return nil, fmt.Errorf("%.40q is not a CPU or a range of CPUs; write a list such as 0-3,6", strings.TrimSpace(part))
		case first > last:
			return nil, fmt.Errorf("the range %d-%d runs backwards; write %[2]d-%[1]d", first, last)
		case last >= cpuLimit:
			return nil, fmt.Errorf("CPU %d is past the limit of %d", last, cpuLimit-1)
		}
		reach[first] = max(reach[first], int(last)+1)
	}
	var cpus []int
	for cpu, end := 0, 0; cpu < cpuLimit; cpu++ {
		end = max(end, reach[cpu])
		if cpu < end {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}
