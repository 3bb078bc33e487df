package payload

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"rpclab/internal/payload/feed"
)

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

// Number returns the call's number. The calls of a chain share one.
func (v *Values) Number() int64 { return v.number }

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
