package transcode

import (
	"context"
	"errors"
	"sync"

	"pgregory.net/rapid"

	"rpclab/internal/payload/protoschema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var schema = sync.OnceValue(func() *protoschema.Schema {
	return must(protoschema.FromSource(context.Background(), []string{"testdata/all.proto"}, nil, nil))
})

var methods = sync.OnceValue(func() []*protoschema.Method {
	all, unusable, err := schema().Methods()
	return must(all, errors.Join(append(unusable, err)...))
})

func method(name string) *protoschema.Method { return must(schema().Method("all.All/" + name)) }

// casesPerCheck multiplies rapid's hundred, which are too few for so many kinds of field.
const casesPerCheck = 30

// dice draws evenly, where rapid would favour the first choices.
type dice struct{ *rapid.T }

func (d dice) below(n int) int {
	return int((rapid.Uint64().Draw(d.T, "die") + 1) * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

func (d dice) oneIn(n int) bool { return d.below(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.below(len(choices))] }
