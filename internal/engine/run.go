package engine

import (
	"math/rand/v2"
	"slices"
	"time"

	"rpclab/internal/engine/netloop"
	"rpclab/internal/engine/pace"
	"rpclab/result"
)

// run is a worker's part in one load. Its times are on the loop's clock.
type run struct {
	*shared
	w      *worker
	tally  *tally
	handIn func(*Measurement)
	start  time.Duration
	origin time.Duration // the timeline's
	// end closes the window. It moves up when the load is interrupted.
	end time.Duration
	// cutOff is when the calls still in flight after an interruption are given up.
	cutOff time.Duration
	// lastTurn is when the turn of an open loop's last counted call ends, from the start.
	lastTurn time.Duration
	over     bool // no more calls will fall due, other than those that follow another
	sticks   bool // see conn.rerank
	mix      mix
	random   *rand.Rand // of pauses, and of the steps that users take
	// stageStarts has the start of each stage but the first.
	stageStarts []time.Duration

	schedule // of an open loop

	// A closed loop has a number of slots, each with a call in flight or thinking.
	levelTill    time.Duration
	pauses       pauses
	longestThink time.Duration
	resting      int // users

	slots, taken int           // in an open loop, the limit in flight
	live         []queue       // by kind, in order of deadline
	nextDeadline time.Duration // no live call's is earlier
	waiting      queue         // for a connection
	retries      retries
	streams      streams

	interval   interval
	nextSample time.Duration
	lastEnd    time.Duration
	began      time.Duration // when this worker did
	idleAt     time.Duration // the loop's counters then
	bytesAt    result.Bytes
	audited    bool // the tally has its Busy
	heardKind  []bool
	offered    time.Duration // for how long calls had fallen due, at the latest pulse
}

func (w *worker) begin(common *shared, handIn func(*Measurement)) {
	start := common.timeline.resumed
	r := &run{
		shared: common, w: w, handIn: handIn,
		origin: common.timeline.origin, start: start, end: start + common.Shape.Length(), cutOff: netloop.Never,
		tally: w.tally, mix: newMix(common.Kinds), nextDeadline: netloop.Never,
		live: make([]queue, len(common.Kinds)), heardKind: make([]bool, len(common.Kinds)),
		pauses:  pauses{idle: map[*timer]struct{}{}, inChain: map[*timer]struct{}{}},
		lastEnd: start, began: w.loop.Now, idleAt: w.loop.Idle, bytesAt: result.Bytes{Sent: w.loop.Sent, Received: w.loop.Received},
	}
	r.random = rand.New(rand.NewPCG(r.Share.Seed(r.Seed), uint64(w.index)+1))
	r.longestThink = common.longestThink()
	r.tally.prepare(&r.Load, w.kinds)
	if grace := w.pool.traits.Grace; grace > 0 {
		r.cutOff = r.end + grace
	}
	for _, stage := range r.Shape[:len(r.Shape)-1] {
		start += stage.Length
		r.stageStarts = append(r.stageStarts, start)
	}
	for range common.dealtBefore(w) {
		r.mix.next()
	}
	w.beginTCP()
	w.run = r
	if r.Monitor != nil {
		r.Monitor.add(r)
	}
	if r.Open {
		r.beginSchedule()
	}
	if r.Flow != nil {
		r.resumeUsers()
	}
}

func (r *run) stageAt(at time.Duration) int {
	stage, _ := slices.BinarySearch(r.stageStarts, at+1)
	return stage
}

// advance makes calls due, sends what can be sent, and ends the load when all is done.
func (r *run) advance() {
	now := r.w.loop.Now
	r.dispatch()
	if r.Open {
		r.arrive(now)
	} else {
		r.refill(now)
	}
	r.streams.advance(r)
	if !r.over {
		return
	}
	done := r.atRest()
	// The wait for the last responses is left out, or one call that hangs would hide a saturated worker.
	if lasted := now - r.began; !r.audited && (done || now >= r.end) && lasted > 0 {
		r.audited = true
		r.tally.Generator.Busy = max(1-float64(r.w.loop.Idle-r.idleAt)/float64(lasted), 0)
	}
	if done {
		r.conclude()
	}
}

// refill makes a call due for each free slot.
func (r *run) refill(now time.Duration) {
	r.over = r.over || now >= r.end || r.Requests > 0 && r.drawn.Load() >= r.Requests
	if now >= r.levelTill && !r.over {
		r.followLevel(now)
	}
	for n := 0; !r.over && r.taken < r.slots && n < batch; n++ {
		if r.Requests > 0 && !r.draw() {
			return
		}
		if c := r.firstCall(r.pickKind(), now); c != nil {
			r.taken++
			r.offer(c)
		}
	}
}

// followLevel gives a closed loop the slots that its shape asks for. Users take theirs at once.
func (r *run) followLevel(now time.Duration) {
	level, until := r.Shape.Level(now - r.start)
	slots := r.w.pool.share(pace.Part(level, r.Share), r.w.index)
	if r.Flow != nil {
		r.setUsers(slots)
	} else if r.longestThink > 0 {
		r.stagger(slots - max(r.slots, r.taken))
	}
	r.slots = slots
	r.levelTill = r.start + until
	r.sticks = r.longestThink == 0 && r.slots >= r.w.kept && (r.w.kept > 0 || r.w.pool.Endpoint.Count() == 1)
}

// atRest reports whether the load may end now: no call is in flight, or is still owed.
func (r *run) atRest() bool { return r.taken == len(r.pauses.idle)+r.resting }

// draw takes one of a closed loop's counted calls, if any is left.
func (r *run) draw() bool {
	n := r.drawn.Add(1)
	r.over = n >= r.Requests
	if n == r.Requests {
		// A worker that is thinking, or has no slot, would not find out by itself.
		for _, w := range r.w.pool.workers {
			w.loop.Post(func() {})
		}
	}
	return n <= r.Requests
}

// freeSlot frees the slot of a call that has ended, after a pause.
func (r *run) freeSlot(pause time.Duration) {
	now := r.w.loop.Now
	if r.Open && r.taken >= r.slots {
		r.limitedTill = now
	}
	if pause == 0 || r.Open {
		r.taken--
		return
	}
	r.idleUntil(r.noteOverhang(now + pause))
}

// nextWake returns when the run next has something to do, unless a socket wakes it.
func (r *run) nextWake() time.Duration {
	wake := min(r.cutOff, r.nextDeadline)
	if r.interval.pending() {
		wake = min(wake, r.interval.end)
	}
	if r.streams.active > 0 && !r.streams.ended {
		wake = min(wake, r.end)
	}
	switch {
	case r.streams.runnable.length > 0, r.waiting.length > 0 && len(r.w.usable) > 0, len(r.w.branches.awake) > 0, r.over && r.atRest():
		return 0
	case r.over:
		return wake
	case r.Open && r.nextDue == netloop.Never:
		return min(wake, r.end)
	case r.Open && r.taken >= r.slots:
		return min(wake, r.sendBy(r.nextKind, r.nextDue))
	case r.Open:
		return min(wake, r.nextDue)
	case r.taken < r.slots:
		return 0
	}
	return min(wake, r.levelTill, r.end)
}

// interrupt may come after that load has ended.
func (w *worker) interrupt(load *shared, at time.Duration) {
	r := w.run
	if r == nil || r.shared != load {
		return
	}
	r.tally.Interrupted = true
	r.cutOff = at + interruptGrace
	r.dropChains()
	r.restUsers()
	r.end = min(r.end, w.loop.Now)
	if r.nextDue >= r.end {
		r.nextDue = netloop.Never
	}
}

func (w *worker) partial() *Measurement {
	r := w.run
	if r == nil {
		return nil
	}
	r.interval.flush(r)
	elapsed := w.loop.Now - r.start
	m := Sum(r.measurement(min(elapsed, r.end-r.start), elapsed)) // a copy, as the worker goes on counting
	m.Interrupted = true
	if r.streams.active > 0 {
		r.addOpenStreams(m)
	}
	return m
}

// addOpenStreams counts their messages, which a tally gets only when a stream ends.
func (r *run) addOpenStreams(m *Measurement) {
	for _, c := range r.w.calls {
		if c == nil || c.stream == nil || r.Kinds[c.kind].Setup {
			continue
		}
		for _, counts := range [...]*result.Stream{m.Stream, m.Calls[r.Kinds[c.kind].Name].Stream} {
			if counts != nil {
				counts.Sent += int64(c.stream.sent)
				counts.Received += int64(c.stream.got)
				counts.SentPerS += float64(c.stream.sentInWindow) / m.DurationS
				counts.ReceivedPerS += float64(c.stream.gotInWindow) / m.DurationS
			}
		}
	}
}

// conclude hands in what was counted.
func (r *run) conclude() {
	w := r.w
	r.endPauses()
	r.parkUsers()
	r.interval.flush(r)
	r.endTCP()
	// The window is as planned, unless the calls ran out before its end.
	planned := r.end - r.start
	elapsed := r.lastEnd - r.start
	if w.loop.Now >= r.end {
		elapsed = max(elapsed, planned)
	}
	window := min(max(r.lastTurn, elapsed), planned)
	if r.Slice {
		window = planned
		elapsed = max(elapsed, window)
	}
	m := r.measurement(window, elapsed)
	w.tally = newTally()
	w.run = nil
	r.handIn(m)
}
