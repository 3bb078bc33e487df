package pull

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestParserSeesInputHoweverItIsCut(t *testing.T) {
	const input = "one\ntwo\nthree\nhalf"
	for size := 1; size <= len(input); size++ {
		started := false
		var lines []string
		var ended error
		p := Start(func(p *Pipe) error {
			started = true
			for r := bufio.NewReader(p); ; {
				line, err := r.ReadString('\n')
				ended = err
				if err != nil {
					return err
				}
				lines = append(lines, line)
			}
		})
		if !started {
			t.Fatal("the parser did not run before any input")
		}
		for piece := range slices.Chunk([]byte(input), size) {
			if err := p.Receive(piece); err != nil {
				t.Fatal(err)
			}
		}
		p.Stop(io.ErrClosedPipe)
		if !slices.Equal(lines, []string{"one\n", "two\n", "three\n"}) || !errors.Is(ended, io.ErrClosedPipe) {
			t.Fatalf("pieces of %d: read %q, and ended with %v", size, lines, ended)
		}
	}
}

func TestParsersErrorEndsThePipe(t *testing.T) {
	bad := errors.New("bad byte")
	p := Start(func(p *Pipe) error {
		for r := bufio.NewReader(p); ; {
			if b, _ := r.ReadByte(); b != 'a' {
				return bad
			}
		}
	})
	if err := p.Receive([]byte("aa")); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := p.Receive([]byte("ab")); !errors.Is(err, bad) {
			t.Fatalf("got %v", err)
		}
	}
	p.Stop(io.EOF)
}
