package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// parseJSONLines reads one object from each line. The columns are all the keys that any line has.
func parseJSONLines(text []byte) (*Table, error) {
	b := newBuilder()
	b.reserve(bytes.Count(text, []byte("\n"))+1, bytes.Count(text, []byte(`":`)), len(text)/2)
	columns := map[string]int{}
	var lastLine []int // for each column, the last line that had it
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if line[0] != '{' || !json.Valid(line) {
			return nil, fmt.Errorf("line %d: %w", number, explainLine(line))
		}
		for key, value := range gjson.ParseBytes(line).ForEach {
			column, known := columns[key.Str]
			if !known {
				column = len(columns)
				if err := b.addColumn(key.Str); err != nil {
					return nil, fmt.Errorf("line %d: %w", number, err)
				}
				columns[b.table.columns[column]] = column
				lastLine = append(lastLine, 0)
			}
			if lastLine[column] == number {
				return nil, fmt.Errorf("line %d has the key %.60q twice", number, key.Str)
			}
			lastLine[column] = number
			b.addCell(column, FromJSON(value))
		}
		b.endRow()
	}
	return b.finish("the keys of its lines"), nil
}

// explainLine says why a line is not a JSON object.
func explainLine(line []byte) error {
	const rule = "JSON Lines has one whole object on each line"
	switch line[0] {
	case '[':
		return errors.New("an array, but " + rule + " (jq -c '.[]' converts an array of objects)")
	case '{':
		return fmt.Errorf("%w; %s", json.Unmarshal(line, new(json.RawMessage)), rule)
	}
	return errors.New("not an object; " + rule)
}
