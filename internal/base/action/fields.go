package action

import "rpclab/internal/base/lazy"

// Field is {{.Group.Name}}. Name is empty where an action takes the whole group.
type Field struct{ Group, Name string }

var field = lazy.Regexp(`[{\s($|]\.([\pL_][\pL\d_]*)(?:\.([\pL\d_]+))?`)

// Fields returns those that a template's actions name.
func Fields(text string) (fields []Field) {
	for _, action := range Pattern.FindAllString(text, -1) {
		for _, match := range field().FindAllStringSubmatch(action, -1) {
			fields = append(fields, Field{match[1], match[2]})
		}
	}
	return fields
}
