package handler

import "testing"

func TestOnlyPooledBuffersComeBackAndAtAnySize(t *testing.T) {
	for _, pooled := range []bool{false, true} {
		buffers, reused := Buffers{Pooled: pooled}, false
		for i := 0; i < 20 && !reused; i++ { // a sync.Pool may drop what it is given
			buffer := buffers.Get()
			reused = buffer.Cap() > 0
			if buffer.Len() > 0 {
				t.Fatal("the buffer is not empty")
			}
			buffer.Grow(MaxSize / 4)
			buffer.WriteByte(1)
			buffers.Put(buffer)
		}
		if reused != pooled {
			t.Errorf("pooled is %v, but reused is %v", pooled, reused)
		}
	}
}
