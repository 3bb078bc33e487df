package scenario

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/internal/keys"
)

// Inputs lists the files that the scenario names for rpclab or its servers to read. Some may not exist yet,
// and "-" is standard input.
func (s *Scenario) Inputs() []string {
	names := slices.Collect(maps.Keys(s.files.named))
	names = slices.AppendSeq(names, maps.Keys(s.files.dirs))
	names = slices.AppendSeq(names, maps.Keys(s.files.data))
	seen := map[string]bool{}
	for i, t := range s.Targets {
		t.clone().replaceFiles(s.table, i, func(_ string, need Need) string {
			names = append(names, need.Name)
			if need.Sources != nil && !seen[need.origin] {
				seen[need.origin] = true
				names = append(names, need.Sources()...)
			}
			return need.Name
		})
		commands := []Command{t.Build, t.Start, t.Ready.Command, t.BeforeTrial}
		for _, service := range t.Services {
			commands = append(commands, service.Build, service.Start, service.Ready.Command)
		}
		for _, event := range t.Events {
			commands = append(commands, event.Run)
		}
		for _, command := range commands {
			names = append(names, command.paths()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// paths returns where each argument leads if it is a file's name, and each word in it, as it may be a script.
func (c *Command) paths() (paths []string) {
	for _, arg := range c.Args {
		paths = append(paths, c.locate(arg))
		for word := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(" \t\n=@'\"<>|;&()", r) }) {
			paths = append(paths, c.locate(word))
		}
	}
	return paths
}

func (c *Command) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

// clone returns a target whose groups, calls and services can be changed without changing t's.
func (t *Target) clone() *Target {
	c := *t
	c.Services = slices.Clone(t.Services)
	c.Replicas = slices.Clone(t.Replicas)
	c.Events = slices.Clone(t.Events)
	c.Groups = slices.Clone(t.Groups)
	for i := range c.Groups {
		c.Groups[i].Calls = slices.Clone(c.Groups[i].Calls)
	}
	return &c
}

// OutputsIn returns the outputs that a scenario file names, as far as they can be read from one that has faults.
func OutputsIn(name string) (paths []string) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	document, _ := keys.ReadFile(name)
	if given := document.Find(outputKey.Name); given != nil {
		paths, _ = outputs.Read(newScenario(Input{}).options(madeUpPorts()).reader, *given)
	}
	return paths
}
