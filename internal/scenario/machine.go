package scenario

import (
	"errors"
	"slices"

	"rpclab/internal/deploy/process"
	"rpclab/internal/observe/host"
)

// setRequire adds to the outer requirements, as the machine must meet those of every file.
func setRequire(o *options, v Value) error {
	given, err := pairs("=", anySetting)(o.reader, v)
	for _, p := range given {
		requirement, err := host.ParseRequirement(canonical(p.name), p.value)
		if err != nil {
			return blamed{err, p.where}
		}
		o.Require = append(slices.Clip(o.Require), requirement)
	}
	return err
}

// cpuList takes Linux's form, such as 0-3,6, or a list of its parts.
func cpuList(r *reader, v Value) ([]int, error) {
	parts, err := listOf(scalar(process.ParseCPUs))(r, v)
	if err == nil && parts == nil {
		err = errors.New("it names no CPU")
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(parts...)))), err
}

func numaNode(r *reader, v Value) (*int, error) {
	node, err := integer(0, 1023)(r, v)
	return &node, err
}
