package engine

import "container/heap"

// queue is a list of calls that allocates nothing: each call holds its own links.
type queue struct {
	first, last *link
	length      int
}

type link struct {
	call       *call
	queue      *queue // the latest that it was in
	prev, next *link
}

func (q *queue) pushBack(l *link)  { q.insert(l, q.last, nil) }
func (q *queue) pushFront(l *link) { q.insert(l, nil, q.first) }

// pushByDeadline keeps the order of deadlines. Only a call that was taken late from the schedule has to pass any.
func (q *queue) pushByDeadline(l *link) {
	var next *link
	prev := q.last
	for prev != nil && prev.call.deadline > l.call.deadline {
		prev, next = prev.prev, prev
	}
	q.insert(l, prev, next)
}

func (q *queue) insert(l, prev, next *link) {
	l.queue = q
	q.join(prev, l)
	q.join(l, next)
	q.length++
}

func (q *queue) remove(l *link) {
	q.join(l.prev, l.next)
	q.length--
}

func (q *queue) join(a, b *link) {
	if a == nil {
		q.first = b
	} else {
		a.next = b
	}
	if b == nil {
		q.last = a
	} else {
		b.prev = a
	}
}

// ranking is a heap whose items know their place, so that any can be moved or removed.
type ranking[T any] []*rank[T]

// rank is an item's membership of a ranking. The least major comes first, then the least minor.
type rank[T any] struct {
	item         T
	major, minor int64
	place        int // from 1; 0 when outside
}

// set adds r, or moves it after a change.
func (h *ranking[T]) set(r *rank[T], major, minor int64) {
	r.major = major
	r.minor = minor
	if r.place == 0 {
		heap.Push(h, r)
	} else if len(*h) > 1 {
		heap.Fix(h, r.place-1)
	}
}

func (h *ranking[T]) remove(r *rank[T]) {
	if r.place != 0 {
		heap.Remove(h, r.place-1)
	}
}

func (h *ranking[T]) Len() int { return len(*h) }

func (h *ranking[T]) Less(i, j int) bool {
	a := (*h)[i]
	b := (*h)[j]
	return a.major < b.major || a.major == b.major && a.minor < b.minor
}

func (h *ranking[T]) Swap(i, j int) {
	items := *h
	items[i], items[j] = items[j], items[i]
	items[i].place = i + 1
	items[j].place = j + 1
}

func (h *ranking[T]) Push(x any) {
	r := x.(*rank[T])
	*h = append(*h, r)
	r.place = len(*h)
}

func (h *ranking[T]) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	r.place = 0
	return r
}
