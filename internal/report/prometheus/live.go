package prometheus

import (
	"bytes"
	"net/http"
	"sync"

	"github.com/prometheus/common/expfmt"

	"rpclab/result"
)

var running = family{"running", "1 until the last trial has ended and the page is final, then 0."}

// Totals returns what a trial under way has counted so far.
type Totals func() (result.Requests, *result.Histogram)

// Live is the page of a run that is under way. It reads a trial only when it is scraped. Its counters
// hold the finished trials and the one that runs, so they never fall.
type Live struct {
	planned []Subject
	scraped chan struct{}
	once    sync.Once

	mu       sync.Mutex
	subjects []Subject
	finished map[Subject]*counts
	underWay map[Subject]Totals
	trials   int    // that have been counted as finished
	settled  []byte // the rest of the page
	final    bool
}

// NewLive returns a page on which the planned subjects count from 0, so that rate() misses no first call.
// r holds the trials that an earlier run left, if any.
func NewLive(r *result.Result, planned []Subject) *Live {
	l := &Live{planned: planned, scraped: make(chan struct{}), underWay: map[Subject]Totals{}}
	l.Update(r, false)
	return l
}

// Follow says where to read the measured window that a subject is in.
func (l *Live) Follow(s Subject, totals Totals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.underWay[s] = totals
}

// Update takes the result so far, whose new trials replace the readings of them. It keeps nothing of r.
func (l *Live) Update(r *result.Result, final bool) {
	all, left := subjects(r, l.planned)
	var order []Subject
	finished := map[Subject]*counts{}
	for _, s := range all {
		order = append(order, s.Subject)
		finished[s.Subject] = countsOf(s.trials)
	}
	var p page
	var text bytes.Buffer
	p.flag(running, nil, !final)
	p.settled(r, all, left, final)
	_ = p.write(&text) // a buffer takes all

	l.mu.Lock()
	defer l.mu.Unlock()
	for ; l.trials < len(r.Trials); l.trials++ {
		t := &r.Trials[l.trials]
		delete(l.underWay, SubjectOf(r.VariantOf(t), t.Role))
	}
	l.subjects = order
	l.finished = finished
	l.settled = text.Bytes()
	l.final = final
}

// Scraped is closed once the final page has been sent.
func (l *Live) Scraped() <-chan struct{} { return l.scraped }

func (l *Live) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var p page
	l.mu.Lock()
	for _, s := range l.subjects {
		var c counts
		c.add(l.finished[s].requests, &l.finished[s].latency)
		if totals := l.underWay[s]; totals != nil {
			c.add(totals())
		}
		p.outcomes(requests, s.labels(), c.requests)
		p.histogram(s.labels(), &c.latency)
	}
	settled := l.settled
	final := l.final
	l.mu.Unlock()

	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	err := p.write(w)
	if err == nil {
		_, err = w.Write(settled)
	}
	if err == nil && final && request.Method == http.MethodGet {
		l.once.Do(func() { close(l.scraped) })
	}
}
