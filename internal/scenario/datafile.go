package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"unicode/utf8"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/userfile"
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

func newFileCache(in Input) *fileCache {
	f := &fileCache{
		stdin: in.Stdin, data: map[string][]byte{}, bodies: map[string]body{}, secrets: map[string]secret.Set{}, named: map[string]bool{},
		env: map[string]string{}, dirs: map[string]string{}, carried: in.Carried,
	}
	maps.Copy(f.data, in.Files)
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
	return decodeText(name, data)
}

// body takes JSON in whatever encoding an editor saved it. Any other file keeps its bytes.
func (f *fileCache) body(name string) (b body, err error) {
	if b, ok := f.bodies[name]; ok {
		return b, nil
	}
	if b.data, err = f.read(name); err != nil {
		return b, err
	}
	text, err := decodeText(name, b.data)
	if len(bytes.TrimSpace(text)) == 0 && err == nil && namesJSON(name) {
		err = fmt.Errorf("%s is empty, and so is not JSON", name)
	} else if err == nil && namesJSON(name) && !bytes.Contains(text, []byte("{{")) {
		_, err = checkJSON(name, text)
	}
	if err != nil && namesJSON(name) {
		return b, fmt.Errorf("%w (binary-file sends a file unchecked)", err)
	}
	if err == nil && (namesJSON(name) || spec.LooksLikeJSON(text)) {
		b.data = text
	}
	b.binary = !isText(b.data)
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

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// decodeText returns UTF-8 without a byte order mark.
func decodeText(name string, data []byte) ([]byte, error) {
	text := userfile.Text(data)
	if !isText(text) {
		line := lineAt(text, max(bytes.IndexFunc(text, func(r rune) bool { return r == 0 || r == utf8.RuneError }), 0))
		return nil, fmt.Errorf("%s:%d: the text is not UTF-8; save the file in that encoding", name, line)
	}
	return text, nil
}
