package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/units"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

const (
	// mountPath is where a pod finds the files of all the Secrets.
	mountPath = "/job"
	inputFile = "input.json"
	// maxSecretBytes is Kubernetes' limit on the values of a Secret.
	maxSecretBytes = 1 << 20
	// maxJobBytes bounds what a run stores in the cluster's database, over all its Secrets.
	maxJobBytes = 4 << 20
	// maxListed is how many files a refusal names.
	maxListed = 3
)

// file is one that travels with the Job. Any may hold a credential, so all go in Secrets.
type file struct {
	name    string // for messages
	path    string // under mountPath
	size    int64
	content []byte // not read if size is past maxSecretBytes
}

// packer gathers what a scenario needs, and keeps the first error.
type packer struct {
	files []*file
	err   error
}

// pack returns the files that a shard needs. It refuses more than the Job can carry.
func pack(ctx context.Context, s *scenario.Scenario) ([]*file, error) {
	p := &packer{}
	carried, err := s.Carry(func(need scenario.Need) string {
		at, err := p.put(ctx, need)
		p.err = cmp.Or(p.err, err)
		return path.Join(mountPath, at)
	})
	if err := cmp.Or(err, p.err); err != nil {
		return nil, spec.Errorf("--kubernetes: %w", err)
	}
	input, err := fleet.EncodeJob(carried)
	if err != nil {
		return nil, err
	}
	p.files = append(p.files, &file{name: "the flags and variables", path: inputFile, size: int64(len(input)), content: input})
	return p.files, checkSize(p.files)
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
	case need.Pack != nil: // its file may lie under an import path
		base = need.PackedName
		f.content, err = need.Pack(ctx)
	case err == nil && info.Size() > maxSecretBytes:
		f.size = info.Size()
	case err == nil:
		f.content, err = os.ReadFile(need.Name)
	}
	if err != nil && need.Kind != scenario.NeedData {
		return "", err
	}
	return p.add(f, base), nil
}

// add gives a file a folder of its own, so that it keeps its name, unless the same one is there already.
func (p *packer) add(f *file, base string) (at string) {
	for _, other := range p.files {
		if other.name == f.name && path.Base(other.path) == base && bytes.Equal(other.content, f.content) {
			return other.path
		}
	}
	f.path = fmt.Sprintf("%d/%s", len(p.files), base)
	f.size = max(f.size, int64(len(f.content)))
	p.files = append(p.files, f)
	return f.path
}

func checkSize(files []*file) error {
	const remedy = "send less, or give each machine its own files and use --shard"
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(b.size, a.size) })
	if f := files[0]; f.size > maxSecretBytes {
		return spec.Errorf("--kubernetes: %s is too large for a Secret, which holds %s: it is %s bytes; %s",
			f.name, humanize.IBytes(maxSecretBytes), units.Count(f.size), remedy)
	}
	var total int64
	var largest []string
	for i, f := range files {
		total += f.size
		if i < maxListed {
			largest = append(largest, fmt.Sprintf("%s (%s)", f.name, humanize.IBytes(uint64(f.size))))
		}
	}
	if total > maxJobBytes {
		return spec.Errorf("--kubernetes: the data is too large for the Job's Secrets, which hold %s in all: "+
			"it is %s bytes, most of all %s; %s",
			humanize.IBytes(maxJobBytes), units.Count(total), units.List(largest), remedy)
	}
	return nil
}

// bundle is the files of one Secret, by their keys in it.
type bundle struct {
	name  string
	size  int64
	files map[string]*file
}

var notInKey = regexp.MustCompile(`[^-\w.]+`)

// bundleUp puts each file in the first Secret that has room for it. Most runs have one, which has the Job's name.
func bundleUp(job string, files []*file) []bundle {
	all := []bundle{{name: job, files: map[string]*file{}}}
	for i, f := range files {
		n := slices.IndexFunc(all, func(b bundle) bool { return b.size+f.size <= maxSecretBytes })
		if n < 0 {
			n = len(all)
			all = append(all, bundle{name: fmt.Sprintf("%s-%d", job, n+1), files: map[string]*file{}})
		}
		all[n].size += f.size
		all[n].files[fmt.Sprintf("%d-%.100s", i, notInKey.ReplaceAllString(path.Base(f.path), "_"))] = f
	}
	return all
}
