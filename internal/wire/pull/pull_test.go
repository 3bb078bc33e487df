package pull

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

func TestParserSeesInputHoweverItIsCut(t *testing.T) {
	const input = "one\ntwo\nthree\nhalf"
	for size := 1; size <= len(input); size++ {
		var out bytes.Buffer
		var lines []string
		var ended error
		p := Start(&out, func(p *Pipe) error {
			_, _ = io.WriteString(p, "hello")
			for r := bufio.NewReader(p); ; {
				line, err := r.ReadString('\n')
				ended = err
				if err != nil {
					return err
				}
				lines = append(lines, line)
			}
		})
		if out.String() != "hello" {
			t.Fatalf("before any input the parser wrote %q", out.String())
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
	p := Start(io.Discard, func(p *Pipe) error {
		for {
			if b, _ := p.ReadByte(); b != 'a' {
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
