package engine

import (
	"testing"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
)

func TestSharesOfAFewCallsKeepTheMix(t *testing.T) {
	paced := atRate(1000, time.Minute)
	paced.Requests = 8
	for name, load := range map[string]Load{"closed": counted(8, 8), "open": paced} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, quick)
			load.Kinds = []Kind{{Weight: 7}, {Weight: 1}}
			var common, rare int64
			for index := range 3 {
				load.Share = pace.Share{Index: index, Count: 3}
				got := offer(t, open(t, Config{Client: client{shared: true, flows: make([]protocol.Flow, 2)}, Connections: 1}, s.address), load)
				common += got.Kinds[0].Requests.OK
				rare += got.Kinds[1].Requests.OK
			}
			if common != 7 || rare != 1 || s.calls.Load() != 8 {
				t.Errorf("%d and %d calls, and %d at the server; want 7, 1 and 8", common, rare, s.calls.Load())
			}
		})
	}
}
