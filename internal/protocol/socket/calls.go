package socket

import (
	"cmp"
	"slices"
)

// calls is a connection's calls in flight, by handle. Handles only rise, and pass over any whose slot is taken,
// so finding a call takes no hash and no search. The zero value is ready.
type calls struct {
	slots  []slot // a power of two of them, at most half in use
	count  int
	latest uint32 // handles count from 1
}

// slot repeats its call's handle, as reading that from the call would miss the cache twice.
type slot struct {
	handle uint32
	call   *Pending // nil if it is free
}

func (c *calls) slotOf(handle uint32) *slot { return &c.slots[handle&uint32(len(c.slots)-1)] }

// add gives a call its handle.
func (c *calls) add(f *Pending) {
	c.count++
	if 2*c.count > len(c.slots) {
		c.grow()
	}
	c.latest++
	for c.slotOf(c.latest).call != nil {
		c.latest++
	}
	f.Handle = c.latest
	*c.slotOf(c.latest) = slot{c.latest, f}
}

// grow doubles the slots, which brings no two handles together.
func (c *calls) grow() {
	before := c.slots
	c.slots = make([]slot, max(2*len(before), 2))
	for _, s := range before {
		if s.call != nil {
			*c.slotOf(s.handle) = s
		}
	}
}

func (c *calls) find(handle uint32) *Pending {
	if c.count == 0 {
		return nil
	}
	if s := c.slotOf(handle); s.handle == handle {
		return s.call
	}
	return nil
}

func (c *calls) remove(f *Pending) {
	*c.slotOf(f.Handle) = slot{}
	c.count--
}

// inOrder returns the calls, oldest first.
func (c *calls) inOrder() (all []*Pending) {
	for _, s := range c.slots {
		if s.call != nil {
			all = append(all, s.call)
		}
	}
	slices.SortFunc(all, func(a, b *Pending) int { return cmp.Compare(a.Handle, b.Handle) })
	return all
}
