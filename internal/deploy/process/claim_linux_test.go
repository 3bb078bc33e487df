package process

import (
	"net"
	"strconv"
	"testing"
)

func TestAPortThatIsHandedOutIsClaimedAgainstOtherProcesses(t *testing.T) {
	port, err := FreePort()
	if err != nil {
		t.Fatal(err)
	}
	if other, err := net.Listen("unix", "@rpclab-port-"+strconv.Itoa(port)); err == nil {
		other.Close()
		t.Errorf("port %d could be claimed again", port)
	}
}
