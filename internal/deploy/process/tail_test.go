package process

import (
	"strings"
	"testing"
)

func TestATailNeverBeginsWithinALine(t *testing.T) {
	long := strings.Repeat("x", tailBytes-len("\nend\n"))
	for log, want := range map[string]string{
		"token=" + long + "\nend\n":  "end",
		"first\n" + long + "\nend\n": long + "\nend",
		"token=" + long + long:       "(a line that is too long to show)",
	} {
		var kept tail
		_, _ = kept.Write([]byte(log))
		if got := kept.String(); got != want {
			t.Errorf("of %.10q: got %.40q, want %.40q", log, got, want)
		}
	}
}
