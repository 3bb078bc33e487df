package profile

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"rpclab/result"
)

const (
	inHTTP = " < main.get < net/http.HandlerFunc.ServeHTTP < net/http.(*conn).serve"
	inGRPC = " < main.(*shop).Get < shop/pb._Shop_Get_Handler@shop_grpc.pb.go < google.golang.org/grpc.(*Server).handleStream"
	thrift = "github.com/apache/thrift/lib/go/thrift."
)

func TestCPUKinds(t *testing.T) {
	for kind, stacks := range map[string][]string{
		"serialization": {
			"runtime.memmove < encoding/json.Marshal" + inHTTP,
			"runtime.mallocgc < reflect.New < encoding/gob.(*Decoder).Decode < net/rpc.(*Server).ServeCodec",
			"time.Time.MarshalJSON < encoding/json.Marshal" + inHTTP,
			"runtime.growslice < shop.(*Order).MarshalMsg@order_gen.go" + inHTTP,
			"shop/pb.(*Order).ProtoReflect@shop.pb.go" + inGRPC,
			thrift + "(*TBinaryProtocol).ReadI32@binary_protocol.go < main.main",
			"runtime.newobject < shop/idl.(*Order).Read@/idl/shop.go < shop/idl.(*GetArgs).ReadField1@/idl/shop.go < " + thrift + "(*TSimpleServer).Serve",
			"github.com/google/flatbuffers/go.(*Table).Offset + shop/fb.(*Order).Id@Order.go" + inGRPC,
			"github.com/graph-gophers/graphql-go/internal/query.Parse" + inHTTP,
		},
		"transport": {
			"runtime.selectgo < google.golang.org/grpc/internal/transport.(*loopyWriter).run",
			"vendor/golang.org/x/net/http2/hpack.(*Encoder).WriteField < main.main",
			"net/textproto.CanonicalMIMEHeaderKey < net/http.Header.Set" + inHTTP,
			"runtime.newobject < shop/pb._Shop_Get_Handler@shop.pb.go",
			"internal/poll.(*FD).Read < net.(*conn).Read < crypto/tls.(*Conn).Read",
			"github.com/labstack/echo/v5.(*DefaultRouter).Route",
			thrift + "(*TFramedTransport).Read@framed_transport.go < " + thrift + "(*TBinaryProtocol).ReadI32@binary_protocol.go",
			"sync.(*Pool).Get < github.com/valyala/fasthttp.(*Server).serveConn",
		},
		"TLS": {
			"crypto/internal/fips140/aes/gcm.gcmAesEnc < crypto/tls.(*Conn).Write < net/http.(*conn).serve",
			"p256MulInternal < crypto/ecdsa.Sign < crypto/tls.(*Conn).Handshake",
			"crypto/aes.Encrypt < github.com/quic-go/quic-go/internal/handshake.(*updatableAEAD).Seal < github.com/quic-go/quic-go.(*Conn).run",
		},
		"GC": {
			"runtime.scanObject < runtime.gcAssistAlloc < runtime.mallocgc < encoding/json.Marshal" + inHTTP,
			"runtime.(*sweepLocked).sweep < runtime.(*mcentral).cacheSpan < runtime.mallocgc" + inHTTP,
			"runtime.futex < runtime.wakep < runtime.gcStart < runtime.mallocgc" + inHTTP,
			"runtime.madvise < runtime.bgscavenge",
		},
		"scheduler": {
			"internal/runtime/syscall/linux.Syscall6 < runtime.netpoll < runtime.findRunnable < runtime.mcall",
			"runtime.futex < runtime.wakep < runtime.goready < runtime.chansend" + inHTTP,
			"runtime.nanotime < runtime._VDSO",
		},
		"system calls": {
			"internal/runtime/syscall/linux.Syscall6 < syscall.write < net.(*conn).Write < crypto/tls.(*Conn).Write",
			"internal/runtime/syscall/linux.Syscall6 < golang.org/x/sys/unix.Sendmsg < github.com/quic-go/quic-go.(*oobConn).WritePacket",
		},
		"handler": {
			"crypto/sha256.block" + inHTTP,
			"aeshashbody < runtime.mapaccess1" + inHTTP,
			"runtime.tracebackPCs < runtime.Callers < log/slog.Info" + inHTTP,
			"shop/pb.(*Order).GetId@shop.pb.go" + inGRPC,
			"network/shop.Price < runtime/pprof.Do" + inHTTP,
			"shop.(*OrderProcessor).Process@orders.go" + inHTTP,
			"slices.SortFunc[go.shape.struct { net/http.Header }]" + inHTTP,
			"main.(*resolver).Order < reflect.Value.Call < github.com/graph-gophers/graphql-go/internal/exec.execFieldSelection",
		},
	} {
		for _, stack := range stacks {
			cpu := readOne(t, "cpu", cpuFile(row{stack, 1e9})).CPU
			if cpu.Kinds[kind] != 1 || cpu.Total != 1 || len(cpu.Kinds) != len(result.CPUKinds) {
				t.Errorf("%s: got %v, want %s", stack, cpu.Kinds, kind)
			}
		}
	}
}

func TestAPreemptedFunctionKeepsItsTime(t *testing.T) {
	top := readOne(t, "cpu", cpuFile(row{"main.hash" + inHTTP, 3e9}, row{"runtime.asyncPreempt < main.hash" + inHTTP, 1e9})).CPU.Top
	if len(top) != 1 || top[0].Function != "main.hash" || top[0].Value != 4 {
		t.Errorf("got %+v", top)
	}
}

func TestTopIsByOwnTimeWithoutTheProfilers(t *testing.T) {
	cpu := readOne(t, "cpu", cpuFile(
		row{"main.hash@/src/shop/hash.go + main.outer" + inHTTP, 4e9},
		row{"runtime.memmove < encoding/json.Marshal" + inHTTP, 2e9},
		row{"runtime.memmove" + inHTTP, 1e9},
		row{"runtime.fpTracebackPCs < runtime.traceStack < runtime.traceLocker.GoUnpark" + inHTTP, 9e9},
		row{"compress/flate.(*compressor).deflate < runtime/pprof.profileWriter", 9e9},
	)).CPU
	want := result.Ranking{Total: 7, Top: []result.Site{
		{Function: "main.hash", Place: "hash.go:12", Value: 4, Kind: "handler"},
		{Function: "runtime.memmove", Value: 3, Kind: "serialization"},
	}}
	if !reflect.DeepEqual(cpu.Ranking, want) || cpu.Samples != 700 || cpu.Kinds["handler"] != 5 {
		t.Errorf("got %+v", cpu)
	}
	get := cpu.Flame.Children[0].Children[0].Children[0]
	if get.Name != "main.get" || get.Value != 7 || get.Children[0].Children[0].Name != "main.hash" || get.Children[1].Kind != "serialization" {
		t.Errorf("the flame graph has %+v", get)
	}
}

func TestSizesAreBounded(t *testing.T) {
	rows := []row{{"main.\x1b[2J\n" + strings.Repeat("é", 5000), 9e9}, {strings.Repeat("main.deep < ", 900) + "main.main", 8e9}}
	for i := range 500 {
		rows = append(rows, row{fmt.Sprintf("main.leaf < main.middle < main.f%d", i), 1e9})
	}
	cpu := readOne(t, "cpu", cpuFile(rows...)).CPU
	if name := cpu.Top[1].Function; len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsAny(name, "\x1b\n") {
		t.Errorf("a name is %q", name)
	}
	var count func(result.Frame) int
	count = func(f result.Frame) int {
		frames, below := 1, 0.0
		for _, child := range f.Children {
			frames, below = frames+count(child), below+child.Value
		}
		if below > f.Value+1e-9 {
			t.Errorf("%s is narrower than its children", f.Name)
		}
		return frames
	}
	if frames := count(*cpu.Flame); frames != maxFlameFrames {
		t.Errorf("the flame graph has %d frames", frames)
	}
	for i := range rows {
		rows[i].stack = fmt.Sprint("main.f", i)
	}
	cpu, heap := readOne(t, "cpu", cpuFile(rows...)).CPU, readOne(t, "heap", heapFile(rows...)).Heap
	if len(cpu.Top) != topCPU || len(heap.Top) != topOthers || math.Abs(cpu.Total-517) > 1e-9 {
		t.Errorf("%d and %d functions, of %v s", len(cpu.Top), len(heap.Top), cpu.Total)
	}
}

func TestHeap(t *testing.T) {
	cache := "strings.(*Builder).grow < fmt.Sprintf < main.cache@cache.go" + inHTTP
	p, errs := Read(map[string][]byte{"heap": heapFile(
		row{cache, 900},
		row{"bufio.NewReaderSize < net/http.newBufioReader < net/http.(*conn).serve", 500},
		row{"bytes.growSlice < bytes.(*Buffer).Write" + inHTTP, 400},
		row{"context.WithCancel < google.golang.org/grpc/internal/transport.NewServerTransport", 300},
		row{"crypto/aes.NewCipher < crypto/tls.aeadAESGCMTLS13", 200},
		row{"reflect.New < google.golang.org/protobuf/internal/impl.consumeMessage" + inGRPC, 20},
		row{"net/http.readRequest < net/http.(*conn).serve", 10},
		row{"net/http.init < runtime.doInit1 < runtime.main", 5},
		row{"runtime/pprof.StartCPUProfile", 9000},
	)}, heapFile(row{cache, 100}, row{"net/http.newBufioReader", 800}, row{"main.get", 400}), 0)
	if want := map[string]float64{"buffers": 900, "connections": 500, "other": 935}; len(errs) > 0 || !reflect.DeepEqual(p.HeapKinds, want) {
		t.Errorf("got %v, %v", p.HeapKinds, errs)
	}
	want := result.Site{Function: "main.cache", Place: "cache.go:12", Value: 800, Kind: "other"}
	if p.Heap.Total != 2335 || p.HeapGrowth.Total != 1335 || p.HeapGrowth.Top[0] != want {
		t.Errorf("got %+v, grown by %+v", p.Heap, p.HeapGrowth)
	}
}

func TestWaits(t *testing.T) {
	const grpc = "google.golang.org/grpc/internal/transport."
	for _, c := range []struct{ kind, stack, want string }{
		{"mutex", "internal/sync.(*Mutex).Unlock + sync.(*Mutex).Unlock < main.refresh", "main.refresh"},
		{"mutex", "runtime.unlock < runtime.mallocgc" + inHTTP, "runtime.unlock"},
		{"block", "sync.(*RWMutex).RLock < main.lookUp", "main.lookUp"},
		{"block", "runtime.chansend1 < main.produce", "main.produce"},
		{"block", "runtime.chanrecv1" + inHTTP, "main.get"},
		{"block", "runtime.selectgo < database/sql.(*DB).conn" + inGRPC, "database/sql.(*DB).conn"},
		{"block", "runtime.selectgo < " + grpc + "(*writeQuota).get" + inGRPC, grpc + "(*writeQuota).get"},
		{"block", "runtime.selectgo < " + grpc + "(*http2Server).keepalive", ""},
		{"block", "runtime.selectgo < " + grpc + "(*recvBufferReader).read" + inGRPC, ""},
		{"block", "runtime.selectgo < net/http.(*http2serverConn).serve < net/http.(*conn).serve", ""},
		{"block", "runtime.selectgo < github.com/quic-go/quic-go.(*baseServer).accept < main.main", ""},
		{"block", "runtime.chanrecv2 < main.(*pool).worker < main.start.func1", ""},
		{"block", "runtime.chansend1 < net/http.(*http2serverConn).readFrames.func1", ""},
		{"block", "runtime.selectgo < main.flushEverySecond", ""},
		{"block", "runtime.selectgo < net/http/pprof.sleep" + inHTTP, ""},
	} {
		p := readOne(t, c.kind, delayFile(row{c.stack, 2e9}, row{"sync.(*Mutex).Lock < main.lessThanBefore", -1e9}))
		got := ""
		r := p.Block
		if c.kind == "mutex" {
			r = p.Mutex
		}
		if len(r.Top) == 1 && r.Total == 2 {
			got = r.Top[0].Function
		}
		if got != c.want || c.want == "" && r.Total != 0 {
			t.Errorf("%s %s: got %+v, want %q", c.kind, c.stack, r, c.want)
		}
	}
}
