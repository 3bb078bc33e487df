package scrape

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The stacks in other runtimes keep a log of their collector's latest pauses, which their metrics page counts.
// GET gc-pauses?from=N, beside that page, gives them from number N on, counting from 0, as far as they are kept:
//
//	NOW FIRST
//	END LENGTH
//	END LENGTH
//
// FIRST is the number of the first pause that follows. NOW and END are microseconds since 1970, and LENGTH is nanoseconds.
const (
	loggedPausesName = "rpclab_gc_pauses_total"
	pauseLogSize     = 8192
	// pastAllPauses asks for none but the number of the next. JavaScript's numbers hold it.
	pastAllPauses = 1 << 50

	errNotPauseLog fault = "is not as rpclab's stacks give it; leave " + loggedPausesName + " off the metrics page"
)

// A pauseLog follows a server's log through one window.
type pauseLog struct {
	page    *url.URL // the metrics page
	next    uint64   // the number of the first pause that has not been read
	failure error    // of the first or the last reading
}

// follow reads the log, if r shows that there is one, at each end of the window and whenever it is half full.
func (w *window) follow(ctx context.Context, client *http.Client, s *source, r *reading, when moment) {
	switch {
	case r == nil || r.loggedPauses == nil:
	case when == first:
		w.log = &pauseLog{page: s.url, next: pastAllPauses}
		_, w.log.failure = w.log.read(ctx, client)
		w.pausesFrom = s
	case w.log == nil || w.log.failure != nil:
	case when == last || *r.loggedPauses >= float64(w.log.next+pauseLogSize/2):
		read, err := w.log.read(ctx, client)
		for _, one := range read {
			w.pauses.record(one)
		}
		w.pauses.keepLongest()
		if when == last {
			w.log.failure = err
		}
	}
}

// read returns the pauses since the last time, by our clock.
func (l *pauseLog) read(ctx context.Context, client *http.Client) ([]pause, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	asked := time.Now()
	page, _, err := fetch(ctx, client, beside(l.page, "../gc-pauses", fmt.Sprint("from=", l.next)))
	answered := time.Now()
	if err != nil {
		return nil, err
	}
	now, number, all, err := parsePauseLog(page)
	if err != nil {
		return nil, err
	}
	l.next = number + uint64(len(all))
	if now.Before(asked) || now.After(answered) { // by another clock
		for i := range all {
			all[i].end = answered.Add(all[i].end.Sub(now))
		}
	}
	return all, nil
}

// totalPause chooses between the runtime's own sum and its log's, in seconds. The JVM's own lacks some of G1's pauses
// before JDK 20, and is in whole milliseconds for each of up to three beans, which can be more than all of ZGC's pauses.
func totalPause(own, logged float64) float64 {
	const maxRoundingS = 0.003
	wholeMilliseconds := math.Abs(math.Remainder(own, 0.001)) < 1e-9
	if logged > 0 && wholeMilliseconds && own-logged < maxRoundingS {
		return logged
	}
	return max(own, logged)
}

func parsePauseLog(page []byte) (now time.Time, number uint64, all []pause, err error) {
	if lines := bytes.Count(page, []byte("\n")); lines == 0 || lines > 1+pauseLogSize {
		return now, 0, nil, errNotPauseLog
	}
	for i, line := range slices.Collect(strings.Lines(string(page))) {
		left, right, _ := strings.Cut(strings.TrimSpace(line), " ")
		micros, leftErr := strconv.ParseInt(left, 10, 64)
		count, rightErr := strconv.ParseUint(right, 10, 64)
		if cmp.Or(leftErr, rightErr) != nil || count > math.MaxInt64/pauseLogSize {
			return now, 0, nil, errNotPauseLog
		}
		if i == 0 {
			now, number = time.UnixMicro(micros), count
		} else {
			all = append(all, pause{time.UnixMicro(micros), time.Duration(count)})
		}
	}
	return now, number, all, nil
}
