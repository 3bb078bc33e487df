package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"rpclab/internal/fleet"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/payload/thriftschema"
	"rpclab/internal/scenario"
	"rpclab/internal/units"
)

const (
	// mountPath is where a pod finds the files of both the ConfigMap and the Secret.
	mountPath = "/job"
	inputFile = "input.json"
	// mostBytes is Kubernetes' limit on the values of a ConfigMap, and of a Secret.
	mostBytes = 1 << 20
	// mostListed is how many files a refusal names.
	mostListed = 3
)

// file is one that travels with the Job.
type file struct {
	name    string // for messages
	path    string // under mountPath
	size    int64
	content []byte // not read if size is past mostBytes
	secret  bool
}

// packer gathers what a scenario needs, and keeps the first error.
type packer struct {
	scenario *scenario.Scenario
	files    []*file
	err      error
}

// pack returns the files that a shard needs. It refuses more than the Job can carry.
func pack(ctx context.Context, s *scenario.Scenario) ([]*file, error) {
	p := &packer{scenario: s}
	carried, err := s.Carry(func(need scenario.Need) string {
		at, err := p.put(ctx, need)
		p.err = cmp.Or(p.err, err)
		return path.Join(mountPath, at)
	})
	if err = cmp.Or(err, p.err); err != nil {
		return nil, scenario.Errorf("--kubernetes: %w", err)
	}
	input, err := fleet.EncodeJob(carried)
	if err != nil {
		return nil, err
	}
	// Any flag or variable may be a credential.
	p.files = append(p.files, &file{name: "the flags and variables", path: inputFile, size: int64(len(input)), content: input, secret: true})
	return p.files, cmp.Or(checkSize(p.files, "ConfigMap", false), checkSize(p.files, "Secret", true))
}

// put adds a file, and returns its path.
func (p *packer) put(ctx context.Context, need scenario.Need) (string, error) {
	f := &file{name: need.Name, content: need.Content}
	base := filepath.Base(need.Name)
	if need.Name == "-" {
		f.name, base = "standard input", "stdin"
	}
	info, err := os.Stat(need.Name)
	switch {
	case need.Kind == scenario.NeedData:
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file, so it cannot be read again for the pods", need.Name)
	case need.Kind == scenario.NeedThrift:
		return p.putThrift(ctx, need)
	case need.Kind == scenario.NeedProto: // which may lie under an import path
		base = strings.TrimSuffix(base, ".proto") + ".protoset"
		f.content, err = compileProto(ctx, need.Schema)
	case err == nil && info.Size() > mostBytes:
		f.size = info.Size()
	case err == nil:
		f.content, err = os.ReadFile(need.Name)
	}
	if err != nil && need.Kind != scenario.NeedData {
		return "", err
	}
	f.secret = isSecret(p.scenario, need, f.content)
	return p.add(f, base).path, nil
}

// add gives a file a folder of its own, so that it keeps its name, unless the same one is there already.
func (p *packer) add(f *file, base string) *file {
	for _, other := range p.files {
		if other.name == f.name && path.Base(other.path) == base && bytes.Equal(other.content, f.content) {
			other.secret = other.secret || f.secret
			return other
		}
	}
	f.path, f.size = fmt.Sprintf("%d/%s", len(p.files), base), max(f.size, int64(len(f.content)))
	p.files = append(p.files, f)
	return f
}

// compileProto spares a pod the search for imports, and the ConfigMap the comments.
func compileProto(ctx context.Context, given *scenario.Schema) ([]byte, error) {
	schema, err := protoschema.FromSource(ctx, given.Proto, given.ImportPaths)
	if err != nil {
		return nil, err
	}
	return schema.Protoset()
}

// putThrift adds the compiler's dumps, side by side, as the image has no compiler.
func (p *packer) putThrift(ctx context.Context, need scenario.Need) (string, error) {
	schema, err := thriftschema.Load(ctx, need.Name, need.Schema.ImportPaths)
	if err != nil {
		return "", err
	}
	before := len(p.files)
	own := p.add(&file{name: need.Name, content: schema.Dump}, filepath.Base(need.Name)+".dump")
	if len(p.files) == before {
		return own.path, nil
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Included)) {
		dump := schema.Included[name]
		p.files = append(p.files, &file{name: name + ".thrift", path: path.Join(path.Dir(own.path), path.Base(name)+".json"), size: int64(len(dump)), content: dump})
	}
	return own.path, nil
}

func checkSize(files []*file, kind string, secret bool) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.secret != secret })
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(b.size, a.size) })
	var total int64
	var largest []string
	for i, f := range files {
		if total += f.size; i < mostListed {
			largest = append(largest, fmt.Sprintf("%s (%s)", f.name, humanize.IBytes(uint64(f.size))))
		}
	}
	if total <= mostBytes {
		return nil
	}
	return scenario.Errorf("--kubernetes: the data is too large for a %s, which holds 1 MiB: it is %s bytes, most of all %s; send less, or give each machine its own files and use --shard",
		kind, units.Count(total), units.List(largest))
}
