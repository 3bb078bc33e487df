package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// objectRows fills a table from JSON objects. The columns are all the keys that any of them has.
type objectRows struct {
	*builder
	columns map[string]int
	lastRow []int // for each column, the last row that had it, from 1
}

func newObjectRows(text []byte) *objectRows {
	b := newBuilder()
	b.reserve(bytes.Count(text, []byte("\n"))+1, bytes.Count(text, []byte(`":`)), len(text)/2)
	return &objectRows{builder: b, columns: map[string]int{}}
}

// add takes an object that begins on that line.
func (o *objectRows) add(object gjson.Result, line int) error {
	row := o.table.Len() + 1
	for key, value := range object.ForEach {
		column, known := o.columns[key.Str]
		if !known {
			column = len(o.columns)
			if err := o.addColumn(key.Str); err != nil {
				return fmt.Errorf("line %d: %w", line, err)
			}
			o.columns[o.table.columns[column]] = column
			o.lastRow = append(o.lastRow, 0)
		}
		if o.lastRow[column] == row {
			return fmt.Errorf("line %d has the key %.60q twice", line, key.Str)
		}
		o.lastRow[column] = row
		o.addCell(column, FromJSON(value))
	}
	o.endRow()
	return nil
}

// parseJSONLines reads one object from each line.
func parseJSONLines(text []byte) (*Table, error) {
	rows := newObjectRows(text)
	number := 0
	for line := range bytes.Lines(text) {
		number++
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		if line[0] != '{' || !json.Valid(line) {
			return nil, fmt.Errorf("line %d: %w", number, explainLine(line))
		}
		if err := rows.add(gjson.ParseBytes(line), number); err != nil {
			return nil, err
		}
	}
	return rows.finish("the keys of its lines"), nil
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

// parseJSONArray reads an array of objects, as k6 and Postman take their data.
func parseJSONArray(text []byte) (*Table, error) {
	line, counted := 1, 0
	lineAt := func(offset int) int { // offsets come in rising order
		line += bytes.Count(text[counted:offset], []byte("\n"))
		counted = offset
		return line
	}
	if !json.Valid(text) {
		err := json.Unmarshal(text, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			lineAt(min(int(syntax.Offset), len(text)))
		}
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	rows := newObjectRows(text)
	for _, item := range gjson.ParseBytes(text).ForEach {
		if !item.IsObject() {
			return nil, fmt.Errorf("line %d: not an object; each item of the array is a row, whose keys are the columns",
				lineAt(item.Index))
		}
		if err := rows.add(item, lineAt(item.Index)); err != nil {
			return nil, err
		}
	}
	if rows.table.Len() == 0 {
		return nil, errors.New("the array is empty")
	}
	return rows.finish("the keys of its objects"), nil
}
