package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/userfile"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// maxDataSize bounds a scenario's data files together.
const maxDataSize = 256 << 20

// fileCache reads each data file once, as a pipe cannot be read twice and all trials must send the same.
type fileCache struct {
	stdin   io.Reader
	data    map[string][]byte
	bodies  map[string]body
	secrets map[string]secret.Set
	size    int
	// named has every path that a key gave as an input.
	named map[string]bool

	// env has the variables that were named, and dirs the folder of each scenario file, for [Scenario.Carry].
	env, dirs map[string]string
	carried   *Carried
}

func newFileCache(input Input) *fileCache {
	f := &fileCache{
		stdin: input.Stdin, data: map[string][]byte{}, bodies: map[string]body{}, secrets: map[string]secret.Set{},
		named: map[string]bool{}, env: map[string]string{}, dirs: map[string]string{}, carried: input.Carried,
	}
	maps.Copy(f.data, input.Files)
	return f
}

// body is a data file as it is sent.
type body struct {
	data   []byte
	binary bool
}

func (f *fileCache) read(name string) (data []byte, err error) {
	if data, ok := f.data[name]; ok {
		return data, nil
	}
	switch room, path := maxDataSize-f.size, f.carried.data(name); {
	case path != "-":
		data, err = userfile.Read(path, room)
	case f.stdin == nil:
		err = errors.New("there is no standard input")
	default:
		data, err = userfile.ReadStream(name, f.stdin, room)
	}
	f.size += len(data)
	if errors.Is(err, userfile.ErrTooLarge) {
		return nil, fmt.Errorf("with %s, the data files are past the limit of 256 MiB", name)
	}
	if err == nil {
		f.data[name] = data
	}
	return data, err
}

// text returns a file as UTF-8.
func (f *fileCache) text(name string) ([]byte, error) {
	data, err := f.read(name)
	if err != nil {
		return nil, err
	}
	return keys.DecodeText(name, data)
}

// body takes JSON in whatever encoding an editor saved it. Any other file keeps its bytes.
func (f *fileCache) body(name string) (b body, err error) {
	if b, ok := f.bodies[name]; ok {
		return b, nil
	}
	b.data, err = f.read(name)
	if err != nil {
		return b, err
	}
	text, err := keys.DecodeText(name, b.data)
	if len(bytes.TrimSpace(text)) == 0 && err == nil && keys.NamesJSON(name) {
		err = fmt.Errorf("%s is empty, and so is not JSON", name)
	} else if err == nil && keys.NamesJSON(name) && !bytes.Contains(text, []byte("{{")) {
		_, err = keys.CheckJSON(name, text)
	}
	if err != nil && keys.NamesJSON(name) {
		return b, fmt.Errorf("%w (binary-file sends a file unchecked)", err)
	}
	if err == nil && (keys.NamesJSON(name) || spec.LooksLikeJSON(text)) {
		b.data = text
	}
	b.binary = !keys.IsText(b.data)
	f.bodies[name] = b
	return b, nil
}

// secretsIn returns the values of a data file. All targets and trials share them.
func (f *fileCache) secretsIn(name string, data []byte) secret.Set {
	found, ok := f.secrets[name]
	if !ok {
		found.AddBody(string(data))
		f.secrets[name] = found
	}
	return found
}
