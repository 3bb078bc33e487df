package servers

import (
	"runtime"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
)

func TestAnswersAreTheSameWithAnotherWayOfServing(t *testing.T) {
	for _, variant := range []string{
		"grpc-flatbuffers buffers=pooled", "grpc-flatbuffers buffers=fresh",
		"http-msgpack zero-copy=true", "http2-msgpack zero-copy=true buffers=pooled",
		"mqtt-json broker=none",
	} {
		t.Run(variant, func(t *testing.T) {
			words := strings.Fields(variant)
			s := stack(words[0])
			address := startStack(t, s, append(words[1:], "delay=1ms")...) // so that calls overlap
			if heard := send(t, must(s.Request(address, "echo", 0, 0))); heard != (answered{Message: "hello"}) {
				t.Errorf("the echo is %+v", heard)
			}
			var calls sync.WaitGroup
			for seed := range uint64(4) {
				calls.Go(func() {
					for _, size := range []int{20_000, api.MinSize, 1000} {
						expect(t, s, send(t, must(s.Request(address, "record", size, seed))), must(api.Generate(size, seed)))
					}
				})
			}
			calls.Wait()
		})
	}
}

func TestPooledBuildersAllocateLess(t *testing.T) {
	s := stack("grpc-flatbuffers")
	allocated := func(settings ...string) uint64 { // by the client too
		address := startStack(t, s, settings...)
		request := must(s.Request(address, "record", 100_000, 1))
		conn := dial(t, address, grpc.ForceCodec(rawFlatBuffers{}))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 50 {
			check(conn.Invoke(t.Context(), "/fb.Stack/Record", request.Data, new(fb.RecordReply)))
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if usual, pooled := allocated(), allocated("buffers=pooled"); pooled >= usual {
		t.Errorf("%d bytes with pooled builders, and %d without", pooled, usual)
	}
}
