package h2

import (
	"cmp"
	"maps"
	"slices"
)

// streamTable holds a connection's streams by id. Ids rise by two and most streams end in about that order, so a ring finds
// nearly all without a hash. One that is still open when the ring comes round moves to a map.
type streamTable struct {
	ring      []*stream // its length is a power of two
	overtaken map[uint32]*stream
	count     int
}

func (t *streamTable) place(id uint32) **stream { return &t.ring[int(id/2)&(len(t.ring)-1)] }

// get returns nil if there is no such stream.
func (t *streamTable) get(id uint32) *stream {
	if t.count == 0 {
		return nil
	}
	if st := *t.place(id); st != nil && st.id == id {
		return st
	}
	return t.overtaken[id]
}

func (t *streamTable) add(st *stream) {
	t.count++
	if 4*t.count > len(t.ring) {
		old := t.ring
		t.ring = make([]*stream, max(2*len(old), 4))
		for _, moved := range old {
			if moved != nil {
				*t.place(moved.id) = moved
			}
		}
	}
	place := t.place(st.id)
	if older := *place; older != nil {
		if t.overtaken == nil {
			t.overtaken = map[uint32]*stream{}
		}
		t.overtaken[older.id] = older
	}
	*place = st
}

func (t *streamTable) remove(st *stream) {
	t.count--
	if place := t.place(st.id); *place == st {
		*place = nil
	} else {
		delete(t.overtaken, st.id)
	}
}

// newestFirst lists the streams so that resending each to the front of a queue keeps their order.
func (t *streamTable) newestFirst() []*stream {
	all := slices.AppendSeq(slices.Clone(t.ring), maps.Values(t.overtaken))
	all = slices.DeleteFunc(all, func(st *stream) bool { return st == nil })
	slices.SortFunc(all, func(a, b *stream) int { return cmp.Compare(b.id, a.id) })
	return all
}
