package ghz

import (
	"bytes"
	"context"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
)

// Driver returns gRPC's driver, made to set the keys that Load cannot. What ghz's flags mean depends
// on the data, on the kind of method and on the host's addresses, which only a driver has before it.
func (c *Config) Driver(grpc driver.Driver) driver.Driver {
	adapted := grpc
	adapted.Check = func(ctx context.Context, setup *driver.Setup) error {
		call := &setup.Calls[0]
		call.Delimited = call.Binary && isDelimited(call.Data)
		return grpc.Check(ctx, setup)
	}
	adapted.Prepare = func(ctx context.Context, setup *driver.Setup) (protocol.Client, error) {
		call := &setup.Calls[0]
		call.Delimited = call.Binary && isDelimited(call.Data)
		client, err := grpc.Prepare(ctx, setup)
		if err != nil {
			return nil, err
		}
		if addresses := setup.Endpoint.Count(); c.lbStrategy == "round_robin" {
			setup.Connections *= addresses
		} else if addresses > 1 && setup.Connections > 1 {
			c.notef("the connections are spread over the host's %d addresses, where ghz would use only the first", addresses)
		}
		return client, c.planStream(call, client.Traits().Flows[0])
	}
	return adapted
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

func (c *Config) planStream(call *scenario.Call, flow protocol.Flow) error {
	if !flow.ClientStreams {
		c.unused("where the client does not stream", "stream-interval", "stream-dynamic-messages")
		if flow.ServerStreams {
			call.Messages, call.Hold = c.streamCount, c.streamDuration
		} else {
			c.unused("on a unary method", "stream-call-count", "stream-call-duration")
		}
		return nil
	}
	if c.streamInterval > 0 {
		call.MessageRate = float64(time.Second) / float64(c.streamInterval)
	}
	if call.Messages = c.streamCount; c.streamCount == 0 {
		call.Messages = flow.Messages
	}
	// ghz closes a stream after its last message, where a hold would keep it open. So a hold is set
	// only if the duration comes first.
	switch {
	case c.streamDuration == 0:
	case c.streamCount == 0 && flow.Messages == 1 && (c.streamInterval > 0 || c.dynamicMessages):
		call.Messages, call.Hold = 0, c.streamDuration // these flags make sense only if the message repeats
	case float64(call.Messages-1)*float64(c.streamInterval) >= float64(c.streamDuration):
		call.Hold = c.streamDuration
	case c.streamCount > 0 && c.streamInterval == 0:
		return scenario.Errorf("--stream-call-count with --stream-call-duration is not supported without --stream-interval: give one of the two, or an interval")
	default:
		c.unused("here, where a stream has sent its messages and closed by then", "stream-call-duration")
	}
	templated := !call.Binary && !c.noTemplates && bytes.Contains(call.Data, []byte("{{"))
	if templated && !c.dynamicMessages && (call.Messages == 0 || call.Messages > flow.Messages) {
		c.notef("a stream's data is rendered afresh each time that it repeats, as with --stream-dynamic-messages")
	}
	return nil
}
