package keys

import "maps"

// Schema is a part of the JSON Schema that editors check a scenario with.
type Schema = map[string]any

// The plainest schemas.
var (
	AnyString = OfType("string")
	AnyScalar = OfType("string", "number", "boolean")
)

// Ref refers to "number", "duration", "variable", or "key-" and a key's name.
func Ref(name string) Schema { return Schema{"$ref": "#/$defs/" + name} }

// OfType takes those of JSON's types.
func OfType(types ...any) Schema { return Schema{"type": types} }

// AnyOf takes what any of the schemas does.
func AnyOf(schemas ...any) Schema { return Schema{"anyOf": schemas} }

// Enum takes one of the values, or a variable.
func Enum[T any](values []T) Schema { return AnyOf(Schema{"enum": values}, Ref("variable")) }

// OneOrList takes an item, or a list of them.
func OneOrList(item Schema) Schema {
	return AnyOf(item, Schema{"type": []any{"array", "null"}, "items": item})
}

// MapOf takes a map from any names to such values.
func MapOf(value Schema) Schema { return Schema{"type": "object", "additionalProperties": value} }

// ObjectOf takes a map of only those properties.
func ObjectOf(properties Schema) Schema {
	return Schema{"type": "object", "properties": properties, "additionalProperties": false}
}

// Requiring returns the schema of a map that must have a property.
func Requiring(property string, object Schema) Schema {
	object = maps.Clone(object)
	object["required"] = []string{property}
	return object
}

// Described returns the schema with a line of help.
func Described(help string, schema Schema) Schema {
	schema = maps.Clone(schema)
	schema["description"] = help
	return schema
}
