package nethttp

import "testing"

func TestOnlyPooledBuffersComeBackAndAtAnySize(t *testing.T) {
	for _, pooled := range []bool{false, true} {
		b := buffers{pooled: pooled}
		reused := false
		for i := 0; i < 20 && !reused; i++ { // a sync.Pool may drop what it is given
			buffer := b.get()
			reused = buffer.Cap() > 0
			if buffer.Len() > 0 {
				t.Fatal("the buffer is not empty")
			}
			buffer.Grow(4 << 20)
			buffer.WriteByte(1)
			b.put(buffer)
		}
		if reused != pooled {
			t.Errorf("pooled is %v, but reused is %v", pooled, reused)
		}
	}
}
