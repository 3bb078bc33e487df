package thriftschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/tidwall/gjson"
)

// program is the dump of one IDL file. The compiler has resolved its typedefs and constants.
type program struct {
	Name     string
	Includes []string
	Enums    []dumpedEnum
	Structs  []dumpedStruct
	Services []dumpedService
	// Bundled is not the compiler's: Export puts here all that the file includes, at any depth.
	Bundled []*program `json:",omitempty"`
}

type dumpedEnum struct {
	Name    string
	Members []struct {
		Name  string
		Value int32
	}
}

type dumpedStruct struct {
	Name    string
	IsUnion bool
	Fields  []dumpedField
}

type dumpedService struct {
	Name, Extends string
	Functions     []struct {
		Name, ReturnTypeID    string
		ReturnType            *dumpedType
		Oneway                bool
		Arguments, Exceptions []dumpedField
	}
}

type dumpedField struct {
	Key                    int16
	Name, TypeID, Required string
	Type                   *dumpedType
	Default                json.RawMessage `json:",omitempty"`
}

// dumpedType is what a type's id leaves unsaid.
type dumpedType struct {
	Class                              string
	KeyTypeID, ValueTypeID, ElemTypeID string
	KeyType, ValueType, ElemType       *dumpedType
}

var wireTypes = map[string]thrift.TType{
	"bool": thrift.BOOL, "byte": thrift.BYTE, "i8": thrift.BYTE, "i16": thrift.I16, "i32": thrift.I32, "i64": thrift.I64,
	"double": thrift.DOUBLE, "string": thrift.STRING, "binary": thrift.STRING, "uuid": thrift.UUID,
	"list": thrift.LIST, "set": thrift.SET, "map": thrift.MAP,
}

// linker turns dumps into a schema. It notes the first fault, and goes on with a stand-in.
type linker struct {
	programs []*program
	declared map[string]declaration // by "program.name"
	types    map[string]*valueType  // the same, as they are first used
	structs  []*valueType           // with the methods' arguments; each comes after the structs that it holds
	i32      *valueType
	hasEnums bool // a field's type was given as an enum
	err      error
}

type declaration struct {
	in   *program
	what any // a *dumpedEnum, *dumpedStruct or *dumpedService; nil if the name is ambiguous
}

func link(dump []byte, find func(program string) ([]byte, error)) (*Schema, error) {
	l := &linker{declared: map[string]declaration{}, types: map[string]*valueType{}, i32: &valueType{name: "i32", wire: thrift.I32}}
	if err := l.add(dump, find, map[string]bool{}); err != nil {
		return nil, err
	}
	schema := &Schema{programs: l.programs}
	for _, p := range l.programs {
		for i := range p.Services {
			schema.Services = append(schema.Services, &Service{Name: p.Services[i].Name, Methods: l.methods(p, &p.Services[i], 0)})
		}
	}
	if schema.Services == nil {
		return nil, errors.New("it declares no service")
	}
	if !l.hasEnums {
		l.nameIntegers()
	}
	if l.err != nil {
		return nil, l.err
	}
	for _, t := range l.structs {
		t.dropBadDefaults()
	}
	return schema, nil
}

// dropBadDefaults forgets those that do not fit their types, which the compiler lets pass. The field
// is then left out, and the server supplies its own.
func (t *valueType) dropBadDefaults() {
	for i := range t.fields {
		f := &t.fields[i]
		if f.preset == "" {
			continue
		}
		trial := encoder{out: thrift.NewTBinaryProtocolConf(thrift.NewTMemoryBuffer(), nil), preset: true}
		if trial.value(f.typ, gjson.Parse(f.preset)) != nil {
			f.preset = ""
		}
	}
}

var errNoDump = errors.New("it is JSON, but not what `thrift --gen json` writes")

// add reads a dump and those that it includes.
func (l *linker) add(dump []byte, find func(string) ([]byte, error), seen map[string]bool) error {
	p := new(program)
	if err := json.Unmarshal(repair(dump), p); err != nil {
		return fmt.Errorf("the dump cannot be read: %w", err)
	}
	if p.Name == "" || p.Services == nil {
		return errNoDump
	}
	bundled := p.Bundled
	p.Bundled = nil
	l.addProgram(p)
	for _, included := range bundled {
		if included == nil {
			return errNoDump
		}
		seen[included.Name] = true
		l.addProgram(included)
	}
	for _, name := range p.Includes {
		if seen[name] {
			continue
		}
		seen[name] = true
		included, err := find(name)
		if err != nil {
			return fmt.Errorf("the dump needs %.100s.json beside it, as `thrift -r --gen json` leaves it: %w", name, err)
		}
		if err := l.add(included, find, seen); err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) addProgram(p *program) {
	l.programs = append(l.programs, p)
	for i := range p.Enums {
		l.declare(p, p.Enums[i].Name, &p.Enums[i])
	}
	for i := range p.Structs {
		l.declare(p, p.Structs[i].Name, &p.Structs[i])
	}
	for i := range p.Services {
		l.declare(p, p.Services[i].Name, &p.Services[i])
	}
}

// declare allows for a merged dump, which repeats declarations and forgets which file each is from.
func (l *linker) declare(p *program, name string, what any) {
	if earlier, ok := l.declared[p.Name+"."+name]; ok && !reflect.DeepEqual(earlier.what, what) {
		what = nil
	}
	l.declared[p.Name+"."+name] = declaration{p, what}
}

// lookUp finds what a name means in a program, and returns its full name too.
func (l *linker) lookUp(p *program, name string) (declaration, string) {
	if !strings.Contains(name, ".") {
		name = p.Name + "." + name
	}
	found, ok := l.declared[name]
	if ok && found.what == nil {
		l.fail("the dump has two different types named %.100q; make it with `thrift -r --gen json`, without merge", name)
	}
	return found, name
}

func (l *linker) fail(format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf(format, args...)
	}
}

func (l *linker) methods(p *program, service *dumpedService, depth int) (methods []*Method) {
	for _, f := range service.Functions {
		results := f.Exceptions
		if f.ReturnTypeID != "void" {
			results = slices.Concat([]dumpedField{{TypeID: f.ReturnTypeID, Type: f.ReturnType}}, results)
		}
		arguments := &valueType{name: f.Name, wire: thrift.STRUCT, fields: l.fields(p, f.Arguments)}
		l.structs = append(l.structs, arguments)
		methods = append(methods, &Method{
			Name: f.Name, Oneway: f.Oneway, arguments: arguments,
			result: &valueType{name: f.Name, wire: thrift.STRUCT, fields: l.fields(p, results)},
		})
	}
	if service.Extends == "" {
		return methods
	}
	found, name := l.lookUp(p, service.Extends)
	base, ok := found.what.(*dumpedService)
	if !ok || depth == maxDepth {
		l.fail("%.100s cannot extend %.100q, which the dump lacks or which extends itself", service.Name, name)
		return nil
	}
	return append(methods, l.methods(found.in, base, depth+1)...)
}

func (l *linker) fields(p *program, dumped []dumpedField) (fields []field) {
	for _, f := range dumped {
		fields = append(fields, field{
			id: f.Key, name: f.Name, typ: l.resolve(p, f.TypeID, f.Type),
			required: f.Required == "required", optional: f.Required == "optional", preset: string(f.Default),
		})
	}
	return fields
}

func (l *linker) resolve(p *program, id string, detail *dumpedType) *valueType {
	if detail == nil {
		detail = new(dumpedType)
	}
	t := &valueType{name: id, wire: wireTypes[id], binary: id == "binary"}
	switch {
	case detail.Class != "":
		return l.named(p, detail.Class)
	case t.wire == thrift.I32:
		return l.i32
	case t.wire == thrift.MAP:
		t.key = l.resolve(p, detail.KeyTypeID, detail.KeyType)
		t.elem = l.resolve(p, detail.ValueTypeID, detail.ValueType)
		t.name += "<" + t.key.name + ", " + t.elem.name + ">"
	case t.wire == thrift.LIST, t.wire == thrift.SET:
		t.elem = l.resolve(p, detail.ElemTypeID, detail.ElemType)
		t.name += "<" + t.elem.name + ">"
	case t.wire == thrift.STOP:
		l.fail("the dump has a type %.100q, which rpclab does not know", id)
	}
	return t
}

func (l *linker) named(p *program, class string) *valueType {
	found, name := l.lookUp(p, class)
	if t := l.types[name]; t != nil {
		return t
	}
	t := new(valueType)
	l.types[name] = t // before its fields, which may refer to it
	switch what := found.what.(type) {
	case *dumpedStruct:
		t.name = what.Name
		t.wire = thrift.STRUCT
		t.union = what.IsUnion
		t.fields = l.fields(found.in, what.Fields)
		l.structs = append(l.structs, t)
	case *dumpedEnum:
		l.hasEnums = true
		t.name = what.Name
		t.wire = thrift.I32
		t.numbers = map[string]int32{}
		t.names = map[int32]string{}
		for _, member := range slices.Backward(what.Members) { // the first of two names for a number wins
			t.numbers[member.Name] = member.Value
			t.numbers[what.Name+"."+member.Name] = member.Value
			t.names[member.Value] = member.Name
		}
	default:
		l.fail("the dump lacks the type %.100q", name)
	}
	return t
}

// nameIntegers serves older compilers, such as 0.17, which dump a field of an enum as an i32. It
// lets any i32 take a member's name, alone or as Enum.MEMBER, where that can mean only one number.
func (l *linker) nameIntegers() {
	numbers, ambiguous := map[string]int32{}, []string{}
	for _, p := range l.programs {
		for _, enum := range p.Enums {
			for _, member := range enum.Members {
				for _, name := range []string{member.Name, enum.Name + "." + member.Name} {
					if earlier, ok := numbers[name]; ok && earlier != member.Value {
						ambiguous = append(ambiguous, name)
					}
					numbers[name] = member.Value
				}
			}
		}
	}
	for _, name := range ambiguous {
		delete(numbers, name)
	}
	l.i32.numbers = numbers
}
