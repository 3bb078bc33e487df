package mqtt

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/eclipse/paho.golang/packets"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/transport"
)

// serveDirectly takes the requesters' connections itself, and so can refuse a publish with QUOTA_EXCEEDED.
// Mosquitto cannot: it acknowledges a message even if it drops it for a subscriber that is behind.
//
// It is no broker. A response goes to the connection of its request, at QoS 0, whatever was subscribed to.
func serveDirectly(ctx context.Context, o *transport.Options) error {
	r := &responder{work: o.Work}
	return o.TCP(ctx, func(l net.Listener) error {
		for {
			conn, err := l.Accept()
			if err != nil {
				return err
			}
			go func() {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				r.converse(ctx, conn, packets.NewThreadSafeConn(conn))
			}()
		}
	})
}

// converse returns when the client leaves, or sends what this server does not take. out must be safe for concurrent packets.
func (r *responder) converse(ctx context.Context, in io.Reader, out io.Writer) {
	buffered := bufio.NewReader(in)
	for {
		packet, err := readPacket(buffered)
		if err != nil {
			return
		}
		switch p := packet.Content.(type) {
		case *packets.Connect:
			properties := &packets.Properties{MaximumQOS: new(byte(1)), MaximumPacketSize: new(uint32(api.MaxRequestBytes))}
			if p.ClientID == "" {
				properties.AssignedClientID = rand.Text()
			}
			_, err = (&packets.Connack{Properties: properties}).WriteTo(out)
		case *packets.Subscribe:
			granted := make([]byte, len(p.Subscriptions))
			for i, subscription := range p.Subscriptions {
				granted[i] = min(subscription.QoS, 1)
			}
			_, err = (&packets.Suback{PacketID: p.PacketID, Reasons: granted, Properties: new(packets.Properties)}).WriteTo(out)
		case *packets.Pingreq:
			_, err = new(packets.Pingresp).WriteTo(out)
		case *packets.Publish:
			err = r.acknowledge(ctx, p, out)
		default:
			return
		}
		if err != nil {
			return
		}
	}
}

// readPacket looks at a packet's length first, since the library would allocate any.
func readPacket(in *bufio.Reader) (*packets.ControlPacket, error) {
	const maxHeaderBytes = 5
	for size := 2; size <= maxHeaderBytes; size++ {
		header, err := in.Peek(size)
		if err != nil {
			return nil, err
		}
		if length, n := binary.Uvarint(header[1:]); n > 0 && length <= api.MaxRequestBytes {
			return packets.ReadPacket(in)
		}
	}
	return nil, errors.New("the packet is too long")
}

// acknowledge begins a request or refuses it. It does not wait for the work, as acknowledgements must keep their order.
func (r *responder) acknowledge(ctx context.Context, p *packets.Publish, out io.Writer) error {
	if p.QoS > 1 {
		return errors.New("the QoS is above the maximum")
	}
	respond := func(response *packets.Publish) {
		_, _ = response.WriteTo(out) // fails only if the client has gone
	}
	reason := byte(packets.PubackSuccess)
	if api.Unary[p.Topic] == nil || p.Properties.ResponseTopic == "" {
		reason = packets.PubackNoMatchingSubscribers
	} else if r.begin(ctx, p, respond) != nil {
		reason = packets.PubackQuotaExceeded
	}
	if p.QoS == 0 {
		return nil
	}
	_, err := (&packets.Puback{PacketID: p.PacketID, ReasonCode: reason, Properties: new(packets.Properties)}).WriteTo(out)
	return err
}
