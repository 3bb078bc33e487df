package keys

import (
	"errors"
	"fmt"
	"slices"
)

// Table lists keys. Within a layer they are applied in this order.
type Table []*Key

// Find returns the key of that name, or nil.
func (t Table) Find(name string) *Key {
	for _, key := range t {
		if key.Name == name {
			return key
		}
	}
	return nil
}

// Where returns the keys for which match is true.
func (t Table) Where(match func(*Key) bool) Table {
	return slices.DeleteFunc(slices.Clone(t), func(k *Key) bool { return !match(k) })
}

// Names lists the keys' names.
func (t Table) Names() (names []string) {
	for _, key := range t {
		names = append(names, key.Name)
	}
	return names
}

// Check returns an error for each key that leaves a needed property undeclared, or names a key that the table lacks.
func (t Table) Check() error {
	var faults []error
	for _, key := range t {
		if lack := t.lack(key); lack != "" {
			faults = append(faults, fmt.Errorf("the key %q needs %s", key.Name, lack))
		}
	}
	return errors.Join(faults...)
}

func (t Table) lack(k *Key) string {
	switch {
	case k.Name == "" || k.Name != Canonical(k.Name) || t.Find(k.Name) != k:
		return "a Name of its own, in lower case"
	case k.Type.Schema == nil:
		return "a Type"
	case k.Help == "" || k.Topic == "":
		return "its Help and a Topic"
	case k.Scope == 0:
		return "a Scope"
	case k.Commands == 0:
		return "its Commands, or FileOnly"
	case k.Commands != FileOnly && !k.Type.Switch && k.ArgName() == "":
		return "an Arg"
	case k.Effect == 0:
		return "an Effect"
	case k.Type.FreeText && !k.Masks() && !k.Is(Public):
		return "a Store or the trait Public, as its text may hold a credential"
	case k.Type.NamesFile && k.File == nil:
		return "a File, so that the file reaches other machines"
	case k.Undoes != "" && t.Find(k.Undoes) == nil:
		return "a key in Undoes, and not " + k.Undoes
	}
	for _, need := range k.Needs {
		for _, name := range need.By {
			if !slices.ContainsFunc(t, func(other *Key) bool { return other.Name == name || other.Family == name }) {
				return "a key or a family in its need's By, and not " + name
			}
		}
	}
	return ""
}
