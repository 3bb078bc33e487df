package units

import (
	"testing"
	"time"
)

func TestUnits(t *testing.T) {
	for _, c := range [][2]string{
		{Number(0.012345), "0.0123"}, {Number(1.2), "1.20"}, {Number(99.96), "100"}, {Number(61_249), "61,200"},
		{Duration(850), "850 ns"}, {Duration(999_600), "1.00 ms"}, {Duration(12_340_000), "12.3 ms"}, {Duration(time.Hour), "3,600 s"},
		{Setting(0.5), "500 ms"}, {Setting(3), "3 s"}, {Setting(1234), "1,234 s"}, {Setting(0.9996), "999.6 ms"},
		{Size(42), "42 B"}, {Size(999.7), "1.00 KB"}, {Size(23_940_000), "23.9 MB"},
		{Share(0, 0), "-"}, {Share(0, 7), "0%"}, {Share(7, 7), "100%"}, {Share(1, 4), "25.0%"},
		{Share(1, 1e9), "<0.01%"}, {Share(1e9-1, 1e9), ">99.99%"}, {Share(9996, 10_000), "99.96%"},
		{Cores([]int{1}), "core 1"}, {Cores([]int{0, 1, 2, 6, 8, 9}), "cores 0-2,6,8-9"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
