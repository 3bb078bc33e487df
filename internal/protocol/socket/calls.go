package socket

import (
	"cmp"
	"slices"
)

// calls is a connection's calls in flight, by handle. Handles only rise, and pass over any whose slot is taken,
// so finding a call takes no hash and no search. The zero value is ready.
type calls struct {
	slots  []*Pending // a power of two of them, at most half in use
	count  int
	latest uint32 // handles count from 1
}

func (c *calls) slot(handle uint32) **Pending { return &c.slots[handle&uint32(len(c.slots)-1)] }

// add gives a call its handle.
func (c *calls) add(f *Pending) {
	c.count++
	if 2*c.count > len(c.slots) {
		c.grow()
	}
	c.latest++
	for *c.slot(c.latest) != nil {
		c.latest++
	}
	f.Handle = c.latest
	*c.slot(f.Handle) = f
}

// grow doubles the slots, which brings no two handles together.
func (c *calls) grow() {
	before := c.slots
	c.slots = make([]*Pending, max(2*len(before), 2))
	for _, f := range before {
		if f != nil {
			*c.slot(f.Handle) = f
		}
	}
}

func (c *calls) find(handle uint32) *Pending {
	if c.count == 0 {
		return nil
	}
	if f := *c.slot(handle); f != nil && f.Handle == handle {
		return f
	}
	return nil
}

func (c *calls) remove(f *Pending) {
	*c.slot(f.Handle) = nil
	c.count--
}

// inOrder returns the calls, oldest first.
func (c *calls) inOrder() []*Pending {
	all := slices.DeleteFunc(slices.Clone(c.slots), func(f *Pending) bool { return f == nil })
	slices.SortFunc(all, func(a, b *Pending) int { return cmp.Compare(a.Handle, b.Handle) })
	return all
}
