package catalog

import (
	"strings"
	"testing"
)

func TestBadSocketSettingsAreRefused(t *testing.T) {
	for given, want := range map[string]string{
		"send-buffer=1KB": "from 4KiB to 512MiB", "receive-buffer=1GB": "from 4KiB to 512MiB", "send-buffer=1,5MB": "such as 64KiB",
		"tcp-keepalive=0": "off, or whole seconds", "tcp-keepalive=1500ms": "off, or whole seconds",
		"nagle=maybe": "true, false", "processes=0": "from 1 to 64", "processes=65": "from 1 to 64",
	} {
		if err := httpJSON().CheckSettings(pairs(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
	for _, s := range []Stack{http3JSON(), webTransportJSON(), mqtt(), mqttJSON(), rustTonic()} {
		if err := s.CheckSettings(pairs("nagle=true")); err == nil || !strings.Contains(err.Error(), `no setting "nagle"; it has call`) {
			t.Errorf("%s: got %v", s.Name, err)
		}
	}
}
