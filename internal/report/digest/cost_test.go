package digest

import (
	"strings"
	"testing"

	"rpclab/result"
)

func TestAnItemsPriceIsInTheUnitOfItsCounter(t *testing.T) {
	got := priceList(&result.Pricing{Items: map[string]float64{"disk_bytes_total": 0.02 / 1e9, "gpu_seconds_total": 2.0 / 3600,
		"misses_total": 0.4 / 1e6}})
	if want := "disk_bytes_total 0.0200 a GB, gpu_seconds_total 2.00 an hour, misses_total 0.400 a million"; !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
