package protoschema

import (
	"fmt"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/base/userfile"
)

const maxBufConfigBytes = 1 << 20

// bufConfig is what buf.work.yaml and each version of buf.yaml say of import roots.
type bufConfig struct {
	Directories []string                 // buf.work.yaml
	Modules     []struct{ Path string }  // v2
	Build       struct{ Roots []string } // v1beta1
}

// addBufRoots adds the roots that buf's configuration files declare for a .proto file: its own module's
// first, and then those of the nearest workspace. It passes over a configuration that does not cover the file.
func (t *sourceTree) addBufRoots(path string) {
	above := foldersAbove(path)
	for _, folder := range above {
		for _, name := range []string{"buf.work.yaml", "buf.work", "buf.yaml"} {
			roots := t.readBufRoots(filepath.Join(folder, name))
			own := slices.IndexFunc(roots, func(root string) bool { return slices.Contains(above, root) })
			if own < 0 {
				continue
			}
			for _, root := range append([]string{roots[own]}, roots...) {
				t.bufRoots = appendNew(t.bufRoots, root)
			}
			if len(roots) > 1 {
				return
			}
		}
	}
}

// readBufRoots returns real paths. A fault in the file is kept for when an import cannot be found.
func (t *sourceTree) readBufRoots(path string) (roots []string) {
	if !isFile(path) {
		return nil
	}
	t.opened = appendNew(t.opened, path)
	var config bufConfig
	text, err := userfile.ReadText(path, maxBufConfigBytes)
	if err == nil {
		err = yaml.Unmarshal(text, &config)
	}
	if err != nil {
		t.bufFault = fmt.Errorf("cannot read the roots in %s: %w", path, libraryError(err))
		return nil
	}
	relative := slices.Concat(config.Directories, config.Build.Roots)
	for _, module := range config.Modules {
		relative = append(relative, module.Path)
	}
	if len(relative) == 0 {
		relative = []string{"."}
	}
	for _, root := range relative {
		roots = append(roots, realPath(filepath.Join(filepath.Dir(path), root)))
	}
	return roots
}
