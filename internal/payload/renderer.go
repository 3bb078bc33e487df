package payload

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"rpclab/internal/engine/pace"
)

// A Renderer renders one request for one worker. It is not safe for concurrent use.
type Renderer struct {
	request      *Request
	number       int32
	generator    rand.PCG
	random       *rand.Rand     // over generator
	scratch      []byte         // a value before it is escaped
	ends         []int          // of the values in the part that steps last rendered
	interpreters []*interpreter // by program; each is made when first needed

	// The time that was last formatted, and when that was, in the format's unit.
	formatted   []byte
	formattedAt int64

	// What is being rendered.
	values  *Values
	message int
	now     int64 // Unix nanoseconds
}

// NewRenderer returns a renderer for one worker.
func (r *Request) NewRenderer() *Renderer {
	renderer := &Renderer{
		request:      r,
		number:       int32(r.source.share.Nth(r.renderers.Add(1) - 1)),
		interpreters: make([]*interpreter, r.templates),
	}
	renderer.random = rand.New(&renderer.generator)
	return renderer
}

// Draw returns the values of a new call: the next number, and a row of each feed that the request uses.
// Unless v is nil it draws in place, and the number and rows that v has carry over. The randomness is new.
// The error wraps ErrExhausted, and no number is used up, when a feed has no row left.
func (r *Renderer) Draw(v *Values) (*Values, error) {
	source := r.request.source
	if v == nil {
		v = new(Values)
	}
	if v.rows == nil {
		v.setRows(len(source.feeds), noRow)
	}
	if err := r.takeRowsInOrder(v); err != nil {
		return nil, err
	}
	v.link++
	if !v.numbered {
		v.number = source.share.Nth(source.calls.next())
		v.numbered = true
		v.link = 0
	}
	for _, f := range r.request.feeds {
		if v.rows[f.index] == noRow {
			seed(&r.generator, f.key, v, 0)
			v.rows[f.index] = r.random.Int32N(int32(f.Table.Len()))
		}
	}
	if v.user != nil && v.user.inSetup {
		copy(v.user.setupRows, v.rows)
	}
	r.stamp(v)
	return v, nil
}

func (r *Renderer) takeRowsInOrder(v *Values) error {
	share := r.request.source.share
	for _, f := range r.request.feeds {
		if v.rows[f.index] != noRow || f.Order == "random" {
			continue
		}
		position, size := share.Nth(f.taken.next()), int64(f.Table.Len())
		if f.Order == "once" && position >= size {
			return f.exhausted(share)
		}
		v.rows[f.index] = int32(position % size)
	}
	return nil
}

func (c *cursor) exhausted(share pace.Share) error {
	if share.Count > 1 {
		return fmt.Errorf("feed %q: %w (this shard has %d of its %d)", c.name, ErrExhausted, pace.Part(c.Table.Len(), share), c.Table.Len())
	}
	return fmt.Errorf("feed %q: %w (it has %d)", c.name, ErrExhausted, c.Table.Len())
}

// Preview returns values with which to check the templates before the load: the number 0, the
// first row of each feed and a stand-in for each saved value. It uses up nothing.
func (r *Renderer) Preview() *Values {
	v := &Values{preview: true, user: new(user)}
	v.setRows(len(r.request.source.feeds), 0)
	r.stamp(v)
	return v
}

func (r *Renderer) stamp(v *Values) {
	v.worker = r.number
	if r.request.usesTime {
		v.drawnAt = time.Now().UnixNano()
	}
}

// Cells yields the columns and the cells of the rows that the request takes from v.
func (r *Request) Cells(v *Values) iter.Seq2[string, string] {
	return func(yield func(column, cell string) bool) {
		for _, f := range r.feeds {
			for i, column := range f.Table.Columns() {
				if !yield(column, f.Table.Cell(int(v.rows[f.index]), i).Text) {
					return
				}
			}
		}
	}
}

// Append appends a part of the renderer's request. message is the index within a stream, from 0.
// The same values give the same bytes again, except that a file may have changed, and that the time
// in a stream's later messages is that of rendering. After an error dst is as it was.
func (r *Renderer) Append(dst []byte, p Part, v *Values, message int) ([]byte, error) {
	if p.program == nil {
		return append(dst, p.text...), nil
	}
	r.values = v
	r.message = message
	r.now = v.drawnAt
	if message > 0 && r.request.usesTime {
		r.now = time.Now().UnixNano()
	}
	seed(&r.generator, p.program.key, v, message)

	var (
		out []byte
		err error
	)
	if p.program.steps != nil {
		out, err = r.runSteps(dst, p.program)
	} else {
		out, err = r.interpret(dst, p.program)
	}
	if err != nil {
		return dst, err
	}
	if p.program.place == inHeader {
		out = out[:len(dst)+cleanHeader(out[len(dst):])]
	}
	return out, nil
}

// Ends returns the offset at which each value ends in the part that was just appended, if that part has Texts.
func (r *Renderer) Ends() []int { return r.ends }

func (r *Renderer) runSteps(dst []byte, p *program) ([]byte, error) {
	start := len(dst)
	r.ends = r.ends[:0]
	for i := range p.steps {
		step := &p.steps[i]
		dst = append(dst, step.text...)
		if step.produce != nil {
			text, kind, err := step.produce(r, r.scratch[:0])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			r.scratch = text
			dst = appendEscaped(dst, text, kind, step.place)
			r.ends = append(r.ends, len(dst)-start)
		}
		if len(dst)-start > p.limit {
			return nil, tooLarge(p.name, p.limit)
		}
	}
	return dst, nil
}
