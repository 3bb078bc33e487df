package keys

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Differences names the keys in which two stored scenarios differ, other than those to ignore.
// The values that are not stored, such as bodies, cannot be seen to differ.
func Differences(a, b map[string]any, ignore ...string) []string {
	// A scenario that has just been read holds other Go types than one from a file.
	plain := func(m map[string]any) (out map[string]any) {
		text, _ := json.Marshal(m)
		_ = json.Unmarshal(text, &out)
		return out
	}
	return differences(nil, plain(a), plain(b), ignore)
}

func differences(path []string, a, b map[string]any, ignore []string) (keys []string) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	// Anywhere else such a word may be a name that the user chose, as for a call named version.
	ignoring := len(path) == 0 || len(path) == 2 && path[0] == Targets
	for _, key := range slices.Compact(all) {
		innerA, nestsA := a[key].(map[string]any)
		innerB, nestsB := b[key].(map[string]any)
		switch inner := append(slices.Clip(path), key); {
		case ignoring && slices.Contains(ignore, key):
		case nestsA && nestsB:
			keys = append(keys, differences(inner, innerA, innerB, ignore)...)
		case spelling(a[key]) != spelling(b[key]):
			keys = append(keys, strings.Join(inner, "."))
		}
	}
	return keys
}

// spelling is the same for a value from a flag and from a file: a number may be text, and one item a list.
func spelling(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = spelling(item)
		}
		return strings.Join(items, "\x00")
	}
	return fmt.Sprint(value)
}
