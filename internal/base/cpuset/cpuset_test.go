package cpuset

import (
	"slices"
	"strconv"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		name              string
		cpus              []int
		core              func(cpu int) int
		server, generator []int
	}{
		{"one CPU", []int{3}, func(cpu int) int { return cpu }, nil, nil},
		{"two hyperthreads of one core", []int{0, 1}, func(int) int { return 0 }, nil, nil},
		{"an odd number of cores", []int{2, 5, 7}, func(cpu int) int { return cpu }, []int{2, 5}, []int{7}},
		{"adjacent siblings", []int{0, 1, 2, 3}, func(cpu int) int { return cpu / 2 }, []int{0, 1}, []int{2, 3}},
		{"distant siblings", []int{0, 1, 2, 3}, func(cpu int) int { return cpu % 2 }, []int{0, 2}, []int{1, 3}},
	} {
		server, generator, separate := split(c.cpus, func(cpu int) string { return strconv.Itoa(c.core(cpu)) })
		if !slices.Equal(server, c.server) || !slices.Equal(generator, c.generator) || separate != (c.server != nil) {
			t.Errorf("%s: got %v, %v, %v; want %v, %v", c.name, server, generator, separate, c.server, c.generator)
		}
	}
}
