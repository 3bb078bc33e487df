package protoschema

// The runtime links only what protoc would write. This file repairs the departures that leave the wire
// format clear. Most are those of protobuf.js, which describes the schemas of Node's servers.

import (
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// restoreNames gives a message's fields and map entries the names that protoc would.
func restoreNames(message *messageProto) {
	// protobuf.js repeats each extension as a field, under its full name.
	message.Field = slices.DeleteFunc(message.Field, func(field *fieldProto) bool { return strings.HasPrefix(field.GetName(), ".") })
	for _, entry := range message.GetNestedType() {
		if entry.GetOptions().GetMapEntry() {
			restoreEntryName(message, entry)
		}
	}
	// It also turns user_id into userId, and data may have either.
	for _, field := range message.GetField() {
		if field.JsonName != nil {
			continue
		}
		name := snakeCase(field.GetName())
		if !slices.ContainsFunc(message.Field, func(other *fieldProto) bool { return other.GetName() == name }) {
			field.JsonName, field.Name = field.Name, &name
		}
	}
}

// restoreEntryName renames an entry that is named just as its field is, and so may hide a real type.
func restoreEntryName(message, entry *messageProto) {
	for _, field := range message.GetField() {
		name := pascalCase(field.GetName())
		if field.GetTypeName() == entry.GetName() && name == pascalCase(entry.GetName()) {
			entry.Name, field.TypeName = new(name+"Entry"), new(name+"Entry")
			return
		}
	}
}

// snakeCase changes only a name in lowerCamelCase.
func snakeCase(name string) string {
	if strings.Contains(name, "_") || strings.IndexFunc(name, unicode.IsUpper) < 1 {
		return name
	}
	var snake []rune
	for _, r := range name {
		if unicode.IsUpper(r) {
			snake = append(snake, '_')
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}

func pascalCase(name string) string {
	var pascal strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '_' }) {
		pascal.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return pascal.String()
}

// relaxMessage drops what only guards a schema's authors. It leaves nested messages to its caller.
func relaxMessage(message *messageProto) {
	message.ReservedRange = nil
	message.ReservedName = nil
	message.Extension = nil // each is a declaration of its own
	for _, numbers := range message.GetExtensionRange() {
		numbers.End = new(max(numbers.GetEnd(), numbers.GetStart()+1)) // protobuf.js includes the end
	}
	for _, enum := range message.GetEnumType() {
		relaxEnum(enum)
	}
}

func relaxEnum(enum *descriptorpb.EnumDescriptorProto) {
	enum.ReservedRange = nil
	enum.ReservedName = nil
	numbers := map[int32]bool{}
	for _, value := range enum.GetValue() {
		numbers[value.GetNumber()] = true
	}
	hasAliases := len(numbers) < len(enum.GetValue())
	enum.Options = &descriptorpb.EnumOptions{Features: enum.GetOptions().GetFeatures(), AllowAlias: &hasAliases}
}

// linkInTrueSyntax links a file that may claim to be proto3 and be proto2, as all from protobuf.js claim.
func linkInTrueSyntax(whole *fileProto, imports protodesc.Resolver) (protoreflect.FileDescriptor, error) {
	linked, err := protodesc.NewFile(whole, imports)
	if whole.GetSyntax() != "proto3" || err == nil && !slices.ContainsFunc(whole.GetMessageType(), hasProto2Mark) {
		return linked, err
	}
	whole.Syntax = new("proto2")
	if older, refusal := protodesc.NewFile(whole, imports); refusal == nil {
		return older, nil
	}
	return linked, err
}

// hasProto2Mark finds how protobuf.js keeps proto2's default: it marks every field as not packed, even a single one.
func hasProto2Mark(message *messageProto) bool {
	return slices.ContainsFunc(message.GetField(), func(field *fieldProto) bool {
		return field.GetLabel() != descriptorpb.FieldDescriptorProto_LABEL_REPEATED && field.Options != nil && field.Options.Packed != nil
	})
}
