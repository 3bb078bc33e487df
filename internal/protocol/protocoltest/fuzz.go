package protocoltest

import (
	"testing"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
)

// Fuzz requires that any bytes settle the one call that begin starts exactly once, and in the same
// way however they are cut. The seeds are responses to it.
func Fuzz(f *testing.F, d driver.Driver, begin func(h Harness, variant uint8) *Conn, seeds ...string) {
	for _, seed := range seeds {
		for variant := range uint8(3) {
			f.Add(seed, variant, variant)
		}
	}
	prepared := map[string]protocol.Client{}
	f.Fuzz(func(t *testing.T, response string, step, variant uint8) {
		h := Harness{t, d, prepared}
		whole, cut := begin(h, variant), begin(h, variant)
		whole.Feed(response)
		for rest := response; rest != ""; {
			n := min(len(rest), int(step)+1)
			cut.Feed(rest[:n])
			rest = rest[n:]
		}
		if got := whole.Close(); got == "" || len(whole.Outcomes) != 1 || cut.Close() != got {
			t.Errorf("%+v when whole, and %+v when cut", whole.Outcomes, cut.Outcomes)
		}
	})
}
