package ghz

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"rpclab/internal/base/remedy"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/grpc"
	"rpclab/internal/spec"
)

// closeGrace is how long calls in flight may go on after a timed run, unless --duration-stop is wait.
// ghz gives them no time, and so fails the last call of each worker.
const closeGrace = time.Second

// Wording puts ghz's flags in the advice of errors and warnings.
var Wording = remedy.Wording{
	remedy.Address:       "",
	remedy.ImportPath:    "-i",
	remedy.MaxInFlight:   "--concurrency or give --async",
	remedy.ReflectHeader: "--reflect-metadata",
	remedy.ServerName:    "--cname",
	remedy.SkipVerify:    "--skipTLS",
	remedy.UseClearText:  "give --insecure",
	remedy.UseTLS:        "leave out --insecure",
}

// Driver returns gRPC's driver, made to set the keys that Load cannot. What ghz's flags mean depends
// on the data, on the kind of method and on the host's addresses, which only a driver has before it.
func (c *Config) Driver() driver.Driver {
	plain := grpc.Ghz{Name: c.name, DynamicMessages: c.dynamicMessages, NoDeadline: c.timeout == 0}.Driver()
	adapted := plain
	adapted.Check = func(ctx context.Context, setup *driver.Setup) error {
		call := &setup.Calls[0]
		call.Keys = grpc.Delimited.Set(call.Keys, call.Binary && isDelimited(call.Data))
		return plain.Check(ctx, setup)
	}
	adapted.Prepare = func(ctx context.Context, setup *driver.Setup) (protocol.Client, error) {
		call := &setup.Calls[0]
		call.Keys = grpc.Delimited.Set(call.Keys, call.Binary && isDelimited(call.Data))
		setup.Endpoint.OptionalALPN = true // ghz's grpc-go is from before that was required
		prepared, err := plain.Prepare(ctx, setup)
		if err != nil {
			return nil, err
		}
		if addresses := setup.Endpoint.Count(); c.lbStrategy == "round_robin" {
			setup.Connections *= addresses
		} else if addresses > 1 && setup.Connections > 1 {
			c.notef("the connections are spread over the host's %d addresses, where ghz would use only the first", addresses)
		}
		return client{prepared, c.plan(call, prepared.Traits())}, nil
	}
	return adapted
}

// client has the traits that make a load and its streams end as ghz's do.
type client struct {
	protocol.Client
	traits protocol.Traits
}

func (c client) Traits() protocol.Traits { return c.traits }

func (c *Config) plan(call *spec.Call, traits protocol.Traits) protocol.Traits {
	c.planStream(call, traits.Flows[0])
	traits.Flows[0].ClosesEarly = true
	if _, length := c.limits(); length < longest {
		traits.DropsBacklog = true
		if c.durationStop != "wait" && call.Hold == 0 { // a held stream ends with the load by itself
			traits.Grace = closeGrace
		}
	}
	return traits
}

// isDelimited reports whether data is all messages that each follow their length. Like ghz, we
// prefer that reading to the one as a single message.
func isDelimited(data []byte) bool {
	for rest := data; len(rest) > 0; {
		message, n := protowire.ConsumeBytes(rest)
		if n < 0 || proto.Unmarshal(message, &emptypb.Empty{}) != nil {
			return false
		}
		rest = rest[n:]
	}
	return len(data) > 0
}

func (c *Config) planStream(call *spec.Call, flow protocol.Flow) {
	if !flow.ClientStreams {
		c.unused("where the client does not stream", "stream-interval", "stream-dynamic-messages")
		if flow.ServerStreams {
			call.Messages, call.Hold = c.streamCount, c.streamDuration
		} else {
			c.unused("on a unary method", "stream-call-count", "stream-call-duration")
		}
		return
	}
	if flow.Messages == 0 {
		c.unused("on a stream of no messages", "stream-interval", "stream-call-count")
		call.Hold = c.streamDuration
		return
	}
	if c.streamInterval > 0 {
		call.MessageRate = float64(time.Second) / float64(c.streamInterval)
	}
	call.Messages = cmp.Or(c.streamCount, flow.Messages)
	isUnpaced := c.streamCount > 0 && c.streamInterval == 0
	switch {
	case c.streamDuration == 0:
	case c.streamCount == 0 && flow.Messages == 1 && c.streamInterval > 0 && c.dynamicMessages:
		call.Messages, call.Hold = 0, c.streamDuration // it repeats, where ghz would send nothing at all
	case flow.ServerStreams, isUnpaced, float64(call.Messages-1)*float64(c.streamInterval) >= float64(c.streamDuration):
		call.Hold = c.streamDuration
	default:
		c.unused("here, where a stream has sent its messages and closed by then", "stream-call-duration")
	}
}
