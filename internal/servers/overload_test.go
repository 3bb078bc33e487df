package servers

import (
	"net"
	"testing"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

func TestMQTTWithoutABrokerRefusesAPublishPastItsQueue(t *testing.T) {
	address := startStack(t, stack("mqtt-json"), "broker=none", "slots=1", "queue=1", "delay=1h")
	client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(must(net.Dial("tcp", address)))})
	must(client.Connect(t.Context(), &paho.Connect{CleanStart: true}))
	defer client.Disconnect(&paho.Disconnect{}) //nolint:errcheck // the test is over
	for i, want := range []byte{packets.PubackSuccess, packets.PubackSuccess, packets.PubackQuotaExceeded} {
		request := &paho.Publish{Topic: "echo", QoS: 1, Payload: []byte("{}"), Properties: &paho.PublishProperties{ResponseTopic: "back"}}
		acknowledged, err := client.Publish(t.Context(), request)
		if acknowledged == nil || acknowledged.ReasonCode != want {
			t.Fatalf("publish %d: got %+v and %v, want the reason code %#x", i, acknowledged, err, want)
		}
	}
}
