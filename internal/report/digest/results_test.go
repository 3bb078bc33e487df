package digest

import (
	"fmt"
	"strings"
	"testing"

	"rpclab/result"
)

func TestHeldStreamsAndOneCallHaveNoRateOfRequests(t *testing.T) {
	trial := func(target string, calls int64, rps float64, stream *result.Stream) result.Trial {
		return result.Trial{
			Target: target, Role: result.RoleSaturation, Round: 1, DurationS: 1, Server: &result.Process{CPUUserS: 0.001},
			Metrics: result.Metrics{RPS: rps, Requests: result.Requests{Sent: calls, OK: calls}, Stream: stream},
		}
	}
	own, _ := ownAndCommon(&result.Result{Complete: true, Targets: []string{"calls", "held", "short", "one"}, Trials: []result.Trial{
		trial("calls", 500, 500, nil), trial("held", 2, 0, &result.Stream{Sent: 90, Received: 90}),
		trial("short", 300, 300, &result.Stream{Sent: 900, Received: 900}), trial("one", 1, 1000, nil),
	}})
	section := results(&result.Result{}, own, nil)[0]
	var got []string
	for _, cells := range section.Tables[0].Rows {
		got = append(got, fmt.Sprint(cells[0], cells[1]))
	}
	if want := "[calls 500 held - short 300 one -]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	if notes := fmt.Sprint(section.Notes); !strings.Contains(notes, "per message counts") ||
		!strings.Contains(notes, "one call has no rate") {
		t.Errorf("the notes are %s", notes)
	}
}

func TestALoadNamesItsBoundOnUnansweredMessages(t *testing.T) {
	got := loadModel(result.Load{Model: result.ClosedLoop, Concurrency: 2, MaxUnanswered: 32}, true)
	if got != "closed loop, 2 calls in flight, each a stream with up to 32 messages unanswered" {
		t.Error(got)
	}
}
