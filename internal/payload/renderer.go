package payload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"rpclab/internal/engine/pace"
	"rpclab/internal/payload/feed"
)

// A Renderer renders one request for one worker. It is not safe for concurrent use.
type Renderer struct {
	request      *Request
	number       int32
	generator    rand.PCG
	random       *rand.Rand     // over generator
	scratch      []byte         // a value before it is escaped
	interpreters []*interpreter // by program; each is made when first needed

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

// Draw returns the values of a new call: the next number, and a row of each feed that the request
// uses. If earlier is the call before it in a chain, its number, rows and saved values carry over.
// The error wraps ErrExhausted, and no number is used up, when a feed has no row left.
func (r *Renderer) Draw(earlier *Values) (*Values, error) {
	v, share := r.newValues(noRow), r.request.source.share
	if earlier != nil {
		v.number = earlier.number
		v.link = earlier.link + 1
		v.saved = slices.Clip(earlier.saved)
		copy(v.rows, earlier.rows)
	}
	for _, f := range r.request.feeds {
		if v.rows[f.index] != noRow || f.Order == "random" {
			continue
		}
		position, size := share.Nth(f.taken.next()), int64(f.Table.Len())
		if f.Order == "once" && position >= size {
			return nil, f.exhausted(share)
		}
		v.rows[f.index] = int32(position % size)
	}
	if earlier == nil {
		v.number = share.Nth(r.request.source.calls.next())
	}
	for _, f := range r.request.feeds {
		if v.rows[f.index] == noRow {
			seed(&r.generator, f.key, v, 0)
			v.rows[f.index] = r.random.Int32N(int32(f.Table.Len()))
		}
	}
	return v, nil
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
	v := r.newValues(0)
	v.preview = true
	return v
}

func (r *Renderer) newValues(row int32) *Values {
	v := &Values{worker: r.number}
	v.rows = v.fewRows[:0]
	for range r.request.source.feeds {
		v.rows = append(v.rows, row)
	}
	if r.request.usesTime {
		v.drawnAt = time.Now().UnixNano()
	}
	return v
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

func (r *Renderer) runSteps(dst []byte, p *program) ([]byte, error) {
	start := len(dst)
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
		}
		if len(dst)-start > p.limit {
			return nil, tooLarge(p.name, p.limit)
		}
	}
	return dst, nil
}

// noRow marks a feed from which a chain has not drawn yet.
const noRow = -1

// standIn is every saved value in a preview. It passes for a string, an integer and base64.
var standIn = feed.Value{Text: "1000", Kind: feed.String}

// Values are all that one call's bytes depend on. Keep them to send the call again.
type Values struct {
	// Slot tells apart the calls that one worker has in flight. The caller sets it.
	Slot int32

	number  int64
	drawnAt int64   // Unix nanoseconds; 0 unless the request uses the time
	rows    []int32 // for each of the source's feeds
	saved   []savedValue
	link    int32 // how many calls came before it in its chain
	worker  int32
	fewRows [3]int32 // backs rows, to spare an allocation
	preview bool
}

type savedValue struct {
	name string
	feed.Value
}

// Save keeps a copy of a JSON value from a response, for the later calls of the chain.
func (v *Values) Save(name string, json []byte) {
	v.saved = append(v.saved, savedValue{name, feed.FromJSON(gjson.ParseBytes(json))})
}

func (v *Values) lookUp(name string) (feed.Value, error) {
	for _, saved := range slices.Backward(v.saved) {
		if saved.name == name {
			return saved.Value, nil
		}
	}
	if v.preview {
		return standIn, nil
	}
	return feed.Value{}, fmt.Errorf("no earlier response gave a value to save as %q", name)
}
