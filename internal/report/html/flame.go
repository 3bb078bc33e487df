package html

import (
	"cmp"
	"slices"
	"strings"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// frame is a node of a flame graph. Its keys are short, as there are many.
type frame struct {
	Name label `json:"n"`
	// MS is CPU time, with its children's.
	MS       float32 `json:"v"`
	Kind     label   `json:"k,omitempty"`
	Children []frame `json:"c,omitempty"`
}

// flameOf returns the server's flame graph, if it was profiled.
func flameOf(t *result.Trial) *result.Frame {
	profiles := result.OrZero(digest.Insight(t, result.TheServer).Profiles)
	if root := result.OrZero(profiles.CPU).Flame; root != nil && root.Value > 0 {
		return root
	}
	return nil
}

// prune keeps at most that many frames: the widest, and of equal ones those nearest the root.
func prune(root *result.Frame, limit int) *frame {
	if root == nil {
		return nil
	}
	// A stable sort keeps the order of the search, in which a parent comes before its children.
	all := []*result.Frame{root}
	for i := 0; i < len(all); i++ {
		for j := range all[i].Children {
			all = append(all, &all[i].Children[j])
		}
	}
	slices.SortStableFunc(all, func(a, b *result.Frame) int { return cmp.Compare(b.Value, a.Value) })
	kept := map[*result.Frame]bool{}
	for _, f := range all[:min(len(all), limit)] {
		kept[f] = true
	}
	var convert func(*result.Frame) frame
	convert = func(f *result.Frame) frame {
		c := frame{Name: label(withoutPath(f.Name)), MS: float32(1000 * f.Value), Kind: label(f.Kind)}
		for i := range f.Children {
			if kept[&f.Children[i]] {
				c.Children = append(c.Children, convert(&f.Children[i]))
			}
		}
		return c
	}
	return new(convert(root))
}

// withoutPath keeps the last element of a Go function's import path.
func withoutPath(function string) string {
	path := function
	if end := strings.IndexAny(function, "([ <"); end >= 0 {
		path = function[:end]
	}
	return function[strings.LastIndexByte(path, '/')+1:]
}
