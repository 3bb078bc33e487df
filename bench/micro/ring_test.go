package micro

import "sync/atomic"

// ring is a bounded queue for any number of senders and receivers. It is lock-free: one atomic
// write fills or empties a slot, and whoever then finds the head or the tail behind moves it on, so a
// goroutine that is descheduled holds up no other.
type ring struct {
	// slots hold a turn above a value. On lap n a slot's turn is 2n while it is empty, and 2n+1 when full.
	slots []atomic.Uint64
	_     cacheLine
	head  atomic.Uint64
	_     cacheLine
	tail  atomic.Uint64
	_     cacheLine
}

type cacheLine [64]byte

func newRing() queue { return &ring{slots: make([]atomic.Uint64, capacity)} }

func (r *ring) push(value uint32) bool {
	_, ok := r.exchange(&r.tail, 0, value)
	return ok
}

func (r *ring) pop() (uint32, bool) { return r.exchange(&r.head, 1, 0) }

// exchange puts value into the slot at an end, and returns what it held. phase is 0 to fill, and 1 to empty.
func (r *ring) exchange(end *atomic.Uint64, phase, value uint32) (held uint32, ok bool) {
	for {
		at := end.Load()
		slot, turn := &r.slots[at%capacity], 2*uint32(at/capacity)+phase
		old := slot.Load()
		switch ahead := int32(uint32(old>>32) - turn); {
		case ahead < 0: // the other end has yet to come by
			return 0, false
		case ahead > 0:
			end.CompareAndSwap(at, at+1)
		case slot.CompareAndSwap(old, uint64(turn+1)<<32|uint64(value)):
			end.CompareAndSwap(at, at+1)
			return uint32(old), true
		}
	}
}
