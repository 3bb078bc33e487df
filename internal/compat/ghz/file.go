package ghz

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"rpclab/internal/base/action"
	"rpclab/internal/base/spell"
	"rpclab/internal/base/userfile"
	"rpclab/internal/keys"
)

const (
	maxFileSize = 8 << 20
	maxTOMLSize = 256 << 10 // the parser's time grows with the square of a table's keys
)

// readFile sets the options that no flag has set. As in ghz, its paths are relative to the current folder.
func (c *Config) readFile() error {
	if c.file == "" {
		return nil
	}
	document, err := decodeFile(c.file)
	if err != nil {
		return err
	}
	settings, ok := document.(map[string]any)
	if !ok {
		return fmt.Errorf("%s is not a configuration: it has no keys, such as call and host", c.file)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if err := c.setKey(key, settings[key]); err != nil {
			return fmt.Errorf("%s: %.60s: %w", c.file, key, err)
		}
	}
	return nil
}

func (c *Config) setKey(key string, value any) error {
	o := c.option(strings.TrimSpace(key))
	switch {
	case o == nil || o.name == "config":
		var names []string
		for _, o := range c.options[1:] {
			names = append(names, o.name)
		}
		return fmt.Errorf("there is no such key%s", spell.Hint(key, names))
	case o.from == fromFile:
		return errors.New("it is given twice")
	case o.from == fromFlag, value == nil, value == "":
		return nil
	}
	text, err := flagText(o.name, value)
	if err == nil {
		err = o.Set(text)
	}
	o.from = fromFile
	return err
}

// flagText writes a key's value as it would follow the flag.
func flagText(name string, value any) (string, error) {
	list, isList := value.([]any)
	_, isMap := value.(map[string]any)
	switch {
	case !isList && !isMap:
		return fmt.Sprint(value), nil
	case isList && name == "import-paths":
		var paths []string
		for _, path := range list {
			paths = append(paths, fmt.Sprint(path))
		}
		return strings.Join(paths, ","), nil
	case !slices.Contains([]string{"data", "metadata", "reflect-metadata", "tags"}, name):
		return "", errors.New("it takes one value, not a list or a map")
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // a template may hold < or &
	err := encoder.Encode(value)
	return text.String(), err
}

// decodeFile returns a document as maps, lists and scalars. No integer passes through a float.
func decodeFile(name string) (document any, _ error) {
	extension := strings.ToLower(filepath.Ext(name))
	if extension != ".json" && extension != ".toml" {
		value, err := keys.ReadFile(name)
		return value.Plain(), err
	}
	text, err := readText(name)
	if err != nil {
		return nil, err
	}
	if extension == ".json" {
		document, err = decodeJSON(text)
	} else if len(text) > maxTOMLSize {
		err = errors.New("it is past the limit of 256 KiB for TOML; put large messages in a data-file")
	} else if err = toml.Unmarshal(text, &document); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return document, nil
}

// readText returns a file as UTF-8, without a byte order mark.
func readText(name string) ([]byte, error) {
	text, err := userfile.ReadText(name, maxFileSize)
	switch {
	case errors.Is(err, userfile.ErrTooLarge):
		return nil, fmt.Errorf("%w; put large messages in a data-file", err)
	case err == nil && (!utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0):
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", name)
	}
	return text, err
}

func decodeJSON(text []byte) (document any, _ error) {
	// Unlike a Decoder, Unmarshal refuses what follows the value.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&document)
	return document, err
}

// stringMap reads the JSON object of an option. Its error quotes no value, as one may be a credential.
func stringMap(name, text string) (map[string]string, error) {
	if text == "" {
		return nil, nil
	}
	if !json.Valid([]byte(text)) { // ghz renders a file before it parses it, so an action's quotes stand bare
		text = action.Pattern.ReplaceAllStringFunc(text, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace)
	}
	document, err := decodeJSON([]byte(text))
	object, ok := document.(map[string]any)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", name, err)
	}
	if !ok {
		return nil, fmt.Errorf(`--%s: it takes one JSON object, such as {"name": "value"}`, name)
	}
	values := map[string]string{}
	for key, value := range object {
		switch value.(type) {
		case nil, []any, map[string]any:
			return nil, fmt.Errorf("--%s: the value of %.60q is not a string", name, key)
		}
		values[key] = fmt.Sprint(value)
	}
	return values, nil
}
