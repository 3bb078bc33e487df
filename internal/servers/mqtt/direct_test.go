package mqtt

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/packets"
)

func FuzzConverse(f *testing.F) {
	request := packets.Publish{Topic: "echo", QoS: 1, PacketID: 1, Payload: []byte("{}"), Properties: &packets.Properties{ResponseTopic: "r"}}
	subscribe := packets.Subscribe{PacketID: 2, Subscriptions: []packets.SubOptions{{Topic: "r"}}, Properties: new(packets.Properties)}
	for _, packet := range []io.WriterTo{packets.NewControlPacket(packets.CONNECT), &subscribe, &request, new(packets.Pingreq)} {
		var wire bytes.Buffer
		if _, err := packet.WriteTo(&wire); err != nil {
			f.Fatal(err)
		}
		f.Add(wire.Bytes())
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		new(responder).converse(t.Context(), bytes.NewReader(wire), io.Discard)
	})
}

func TestALongPacketIsRefusedByItsHeader(t *testing.T) {
	_, err := readPacket(bufio.NewReader(strings.NewReader("\x30\xff\xff\xff\x7f")))
	if err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v", err)
	}
}
