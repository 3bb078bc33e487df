package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/redcon"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/pb"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// witness is a server of Redis's protocol that remembers what it was sent.
type witness struct {
	address string
	answer  func(redcon.Conn)

	mu              sync.Mutex
	commands        []string
	connections     int
	resets          chan error
	longestPipeline int
}

func newWitness(t *testing.T, answer func(redcon.Conn)) *witness {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	w := &witness{address: l.Addr().String(), answer: answer, resets: make(chan error, 1000)}
	accept := func(redcon.Conn) bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.connections++
		return true
	}
	go func() { _ = redcon.Serve(l, w.handle, accept, func(_ redcon.Conn, err error) { w.resets <- err }) }()
	return w
}

func (w *witness) handle(conn redcon.Conn, command redcon.Command) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commands = append(w.commands, string(bytes.Join(command.Args, []byte(" "))))
	w.longestPipeline = max(w.longestPipeline, 1+len(conn.PeekPipeline()))
	w.answer(conn)
}

func (w *witness) seen() (commands []string, connections, longestPipeline int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.commands, w.connections, w.longestPipeline
}

func agree(conn redcon.Conn) { conn.WriteString("OK") }

// records fall in size, so that what a reused one kept would show.
func records() (all []*api.Record) {
	for i := range 200 {
		all = append(all, must(api.Generate(5000-24*i, uint64(i))))
	}
	return all
}

func asProtobuf(record *api.Record) *pb.Record {
	message := new(pb.Record)
	check(protojson.Unmarshal(must(json.Marshal(record)), message))
	return message
}

// step sends the records to a server with that store, and returns its responses.
type step func(t *testing.T, orders *store, records []*api.Record) ([]*pb.RecordReply, error)

func overJSON(t *testing.T, orders *store, records []*api.Record) (responses []*pb.RecordReply, _ error) {
	s := httptest.NewServer(jsonHandler(orders))
	t.Cleanup(s.Close)
	for _, record := range records {
		response := must(http.Post(s.URL+"/record", "application/json", bytes.NewReader(must(json.Marshal(record)))))
		body := must(io.ReadAll(response.Body))
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, errors.New(string(body))
		}
		responses = append(responses, new(pb.RecordReply))
		check(protojson.Unmarshal(body, responses[len(responses)-1]))
	}
	return responses, nil
}

func client(t *testing.T, orders *store, reuse bool) pb.StackClient {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	s := grpcServer(orders, reuse)
	go func() { _ = s.Serve(l) }()
	t.Cleanup(s.Stop)
	conn := must(grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })
	return pb.NewStackClient(conn)
}

func overCalls(t *testing.T, orders *store, records []*api.Record) (responses []*pb.RecordReply, _ error) {
	c := client(t, orders, false)
	for _, record := range records {
		response, err := c.Record(t.Context(), asProtobuf(record))
		if err != nil {
			return nil, err
		}
		responses = append(responses, response)
	}
	return responses, nil
}

func overStream(reuse bool) step {
	return func(t *testing.T, orders *store, records []*api.Record) (responses []*pb.RecordReply, _ error) {
		stream := must(client(t, orders, reuse).BidiStream(t.Context()))
		go func() { // Recv reports any failure
			for _, record := range records {
				_ = stream.Send(asProtobuf(record))
			}
			_ = stream.CloseSend()
		}()
		for {
			response, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return responses, nil
			}
			if err != nil {
				return nil, err
			}
			responses = append(responses, response)
		}
	}
}

var steps = []struct {
	name   string
	pooled bool
	send   step
}{
	{"slow", false, overJSON}, {"pooling", true, overJSON}, {"protobuf", true, overCalls},
	{"batched-stream", true, overStream(false)}, {"reused-buffers", true, overStream(true)},
}

func TestEveryStepDoesTheSameWork(t *testing.T) {
	sent := records()
	for _, s := range steps {
		t.Run(s.name, func(t *testing.T) {
			redis := newWitness(t, agree)
			responses := must(s.send(t, newStore(redis.address, s.pooled), sent))
			commands, connections, _ := redis.seen()
			if len(responses) != len(sent) || len(commands) != len(sent) {
				t.Fatalf("%d records got %d responses and %d commands", len(sent), len(responses), len(commands))
			}
			for i, record := range sent {
				want := &pb.RecordReply{Record: asProtobuf(record), Checksum: api.Read(record)}
				if !proto.Equal(responses[i], want) || commands[i] != fmt.Sprintf("SET order:%d %d", record.ID, want.Checksum) {
					t.Fatalf("record %d got %q and %.300v, want %.300v", i, commands[i], responses[i], want)
				}
			}
			if want := map[bool]int{false: len(sent), true: 1}[s.pooled]; connections != want {
				t.Errorf("it made %d connections to Redis, want %d", connections, want)
			}
		})
	}
}

func TestARecordThatIsNotStoredFails(t *testing.T) {
	for _, s := range steps {
		redis := newWitness(t, func(conn redcon.Conn) { conn.WriteError("OOM full") })
		if _, err := s.send(t, newStore(redis.address, s.pooled), records()); !bytes.Contains(fmt.Append(nil, err), []byte("OOM full")) {
			t.Errorf("%s: got %v", s.name, err)
		}
	}
}

// A connection that is reset spends no time in TIME_WAIT.
func TestAConnectionOfOneCallIsReset(t *testing.T) {
	redis := newWitness(t, agree)
	check(newStore(redis.address, false).save(receipt{}))
	if err := <-redis.resets; err == nil {
		t.Error("it was closed in order")
	}
}

// burst is a stream whose first response waits until all its other records have arrived.
type burst struct {
	pb.Stack_BidiStreamServer
	left    int
	drained chan struct{}
}

func (b *burst) Context() context.Context { return context.Background() }

func (b *burst) RecvMsg(any) error {
	b.left--
	if b.left < 0 {
		close(b.drained)
		return io.EOF
	}
	return nil
}

func (b *burst) Send(*pb.RecordReply) error {
	<-b.drained
	return nil
}

func TestRecordsThatHaveArrivedShareARoundTrip(t *testing.T) {
	redis := newWitness(t, agree)
	check(service{orders: newStore(redis.address, false)}.BidiStream(&burst{left: 20, drained: make(chan struct{})}))
	if commands, trips, pipelined := redis.seen(); len(commands) != 20 || trips > 2 || pipelined < 10 {
		t.Errorf("%d commands took %d connections, with at most %d at once", len(commands), trips, pipelined)
	}
}

func TestReuseAllocatesLess(t *testing.T) {
	usual := encoding.GetCodecV2("proto")
	request := must(usual.Marshal(asProtobuf(must(api.Generate(1000, 1)))))
	// The count is the whole process's, and other tests leave goroutines behind, so the least of many is the true one.
	allocations := func(codec encoding.CodecV2, kept *spares) float64 {
		counts := make([]float64, 200)
		for i := range counts {
			counts[i] = testing.AllocsPerRun(1, func() {
				response := kept.get()
				check(codec.Unmarshal(request, response.Record))
				must(codec.Marshal(response)).Free()
				kept.put(response)
			})
		}
		return slices.Min(counts)
	}
	if with, without := allocations(new(reusingCodec), new(spares)), allocations(usual, nil); with >= without {
		t.Errorf("a record takes %v allocations with reuse, and %v without", with, without)
	}
}
