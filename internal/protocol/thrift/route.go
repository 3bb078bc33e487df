package thrift

import (
	"context"
	"fmt"
	"strings"

	"rpclab/internal/payload/thriftschema"
	"rpclab/internal/protocol/driver"
)

// route is what a URL's path names.
type route struct {
	// path and query are HTTP's. The path has no final slash, and the query begins with its "?".
	path, query string
	service     *thriftschema.Service // nil if it names none
	method      *thriftschema.Method  // likewise
}

// findRoute reads /http/path/Service/method?query, of which any part may be missing.
func findRoute(schema *thriftschema.Schema, setup *driver.Setup, path string) (at route, err error) {
	if i := strings.IndexByte(path, '?'); i >= 0 {
		path, at.query = path[:i], path[i:]
	}
	path = strings.TrimSuffix(path, "/")
	parent, last := cutLast(path)
	above, before := cutLast(parent)
	service, unknown := schema.Service(before)
	lastService, lastUnknown := schema.Service(last)
	switch {
	case unknown == nil:
		at.path, at.service = above, service
		at.method, err = service.Method(last)
	case lastUnknown == nil:
		at.path, at.service = parent, lastService
	case before != "":
		err = unknown
	case last != "" && !overHTTP(setup.Group):
		err = fmt.Errorf("the URL must end in /Service/method, and %w", lastUnknown)
	default:
		at.path = path
	}
	if err == nil && at.path+at.query != "" && !overHTTP(setup.Group) {
		err = fmt.Errorf("a %s:// URL has only /Service/method; for an HTTP path, use thrift+http://", setup.Scheme)
	}
	return at, err
}

func cutLast(path string) (parent, last string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// describe lists the schema's methods, each with sample data, if the URL names none.
func describe(ctx context.Context, setup *driver.Setup) (string, error) {
	schema, err := loadSchema(ctx, setup)
	if err != nil {
		return "", err
	}
	at, err := findRoute(schema, setup, setup.Calls[0].Path)
	if err != nil {
		return "", driver.Fault(&setup.Calls[0], err)
	}
	if at.method != nil {
		return "", nil
	}
	var entries []string
	for _, service := range schema.Services {
		if at.service != nil && at.service != service {
			continue
		}
		for _, method := range service.Methods {
			ending := "returns " + method.Returns()
			if method.Oneway {
				ending = "oneway, so it cannot be measured"
			} else if thrown := method.Exceptions(); thrown != nil {
				ending += ", throws " + strings.Join(thrown, ", ")
			}
			entries = append(entries, fmt.Sprintf("%s://%s%s/%s/%s\n  %s\n  %s\n",
				setup.Scheme, setup.Authority, at.path, service.Name, method.Name, ending, method.Sample()))
		}
	}
	return strings.Join(entries, "\n"), nil
}
