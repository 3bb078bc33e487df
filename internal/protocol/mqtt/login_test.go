package mqtt

import (
	"fmt"
	"net"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"rpclab/internal/protocol/protocoltest"
)

func TestTheLoginIsSentAsTyped(t *testing.T) {
	seen := make(chan string, 100)
	address := protocoltest.Serve(t, func(conn net.Conn) {
		if p, err := packets.ReadPacket(conn); err == nil {
			hello := p.Content.(*packets.Connect)
			seen <- fmt.Sprintf("%q %v %q", hello.Username, hello.PasswordFlag, hello.Password)
			fmt.Fprint(conn, encode(&packets.Connack{ReasonCode: packets.ConnackBanned, Properties: &packets.Properties{}}))
		}
	})
	b := protocoltest.Harness{T: t, Driver: Driver}
	for login, want := range map[string]string{
		"ann": `"ann" false ""`, "ann:": `"ann" true ""`, ":token": `"" true "token"`, "vhost%3Aann:a:b": `"vhost:ann" true "a:b"`,
	} {
		b.Refused("BANNED", "mqtt://"+login+"@"+address+"/t", "concurrency: 1")
		for len(seen) > 1 {
			<-seen
		}
		if got := <-seen; got != want {
			t.Errorf("%s: got %s, want %s", login, got, want)
		}
	}
}

func TestABrokerTakesAUserWithAnEmptyPassword(t *testing.T) {
	b, address := start(t)
	b.Run(statuses{"OK": 1}, "mqtt://ann:@"+address+"/t", "requests: 1")
}
