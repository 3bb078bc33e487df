package ghz

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

const (
	// minKeepalive is what grpc-go, and so ghz, raises a shorter time to.
	minKeepalive = 10 * time.Second
	// usualMessageLimit is about gRPC's default. A limit from here up is there to let messages through.
	usualMessageLimit = 4_000_000
)

// translation is the scenario so far.
type translation struct {
	*Config
	url     string
	entries []keys.Entry
}

// Load reads the configuration file, and returns the scenario. host is the command's argument, if it has one.
// The error is a *spec.Error.
func (c *Config) Load(host string) (scenario.Input, error) {
	if host != "" {
		_ = c.option("host").Set(host)
	}
	t := &translation{Config: c}
	for _, step := range []func() error{c.readFile, t.checkReport, t.addPlace, t.addSchema, t.addLoad, t.addRequest, t.addConnection} {
		if err := step(); err != nil {
			return scenario.Input{}, &spec.Error{Err: err}
		}
	}
	return scenario.Input{Targets: []string{t.url}, Flags: t.entries}, nil
}

// add sets a key from one of ghz's flags, unless its value is an empty text.
func (t *translation) add(flag, key string, value any) {
	if value != "" {
		t.entries = append(t.entries, keys.Set(key, value))
		t.flagOf[key] = flag
	}
}

// Blame makes a fault in a key name the flag that set it.
func (c *Config) Blame(err error) error {
	if fault, ok := errors.AsType[*keys.Error](err); ok {
		fault.Flag = cmp.Or(c.flagOf[fault.Key], fault.Flag)
	}
	return err
}

func (t *translation) checkReport() (err error) {
	t.format = strings.ToLower(t.format)
	switch t.format {
	case "", "summary", "json", "pretty", "csv":
	case "html", "prometheus", "influx-summary", "influx-details":
		return fmt.Errorf("--format %s is not supported: use json for the same numbers, or rpclab run -o for rpclab's own result", t.format)
	default:
		return fmt.Errorf("--format: %.60q is not one of summary, json, pretty, csv", t.format)
	}
	if t.debug != "" {
		return errors.New("--debug is not supported: rpclab call sends one request, and prints its response in full")
	}
	if t.skipFirst > maxDetails {
		return errors.New("--skipFirst is past the limit of a million; rpclab run has --warmup")
	}
	t.tagMap, err = stringMap("tags", t.tags)
	return err
}

// addPlace reads the host, which is a target's name in gRPC's syntax.
func (t *translation) addPlace() error {
	if t.host == "" {
		return errors.New("give a host, such as localhost:50051")
	}
	if t.call == "" {
		return errors.New("give --call, such as pkg.Service/Method; rpclab call grpc://HOST lists a server's methods")
	}
	host := strings.TrimPrefix(strings.TrimPrefix(t.host, "dns:///"), "passthrough:///")
	if strings.HasPrefix(host, "unix:") {
		t.add("host", "address", host)
		host = "localhost"
	} else if strings.ContainsAny(host, "/@?#") || strings.HasPrefix(host, "unix-abstract:") {
		return fmt.Errorf("the host %q is not supported: give HOST:PORT, dns:///HOST:PORT or unix:PATH", secret.URL(t.host))
	} else if name, port, err := net.SplitHostPort(host); err != nil {
		host += ":443" // gRPC's default, in clear text too
	} else if name == "" {
		host = "localhost:" + port
	}
	t.url = "grpcs://"
	if t.insecure {
		t.url = "grpc://"
		t.unused("with --insecure", "skipTLS", "cacert", "cert", "key", "cname")
		t.add("authority", "authority", t.authority)
	} else {
		t.add("authority", "authority", cmp.Or(t.authority, t.cname))
		t.add("cname", "server-name", t.cname)
		t.add("skipTLS", "skip-verify", t.skipTLS)
		if t.skipTLS {
			t.unused("with --skipTLS", "cacert")
		} else {
			t.add("cacert", "cacert", t.cacert)
		}
		t.add("cert", "cert", t.cert)
		if t.cert == "" {
			t.unused("without --cert", "key")
		} else {
			t.add("key", "key", t.key)
		}
	}
	t.url += host + "/" + strings.TrimLeft(t.call, "/.")
	return nil
}

func (t *translation) addSchema() error {
	source := t.choose("proto", "protoset")
	if source != "proto" {
		t.unused("without --proto", "import-paths")
		t.proto = ""
	}
	if source == "" {
		values, err := stringMap("reflect-metadata", t.reflectMetadata)
		t.addHeaders("reflect-metadata", "reflect-header", values)
		return err
	}
	t.unused("with --"+source, "reflect-metadata")
	t.add(source, source, t.option(source).String())
	if roots := t.importRoots(); roots != nil {
		t.add("import-paths", "import-path", roots)
	}
	return nil
}

// importRoots lists the folders that ghz searches, without those that do not exist.
func (c *Config) importRoots() (roots []string) {
	if c.proto == "" {
		return nil
	}
	for _, root := range append([]string{filepath.Dir(c.proto), "."}, strings.Split(c.importPaths, ",")...) {
		root = strings.TrimSpace(root)
		if _, err := os.Stat(root); err == nil && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

func (t *translation) addRequest() error {
	switch source := t.choose("binary-file", "binary", "data-file", "data"); {
	case source == "binary":
		t.add(source, "binary-file", "-")
	case source == "data" && t.data == "@":
		t.add(source, "data-file", "-")
	case source != "":
		t.add(source, source, t.option(source).String())
	}
	t.binary = t.flagOf["binary-file"] != ""
	if t.noTemplates {
		t.add("disable-template-data", "templates", "off")
	} else {
		t.add("templates", "templates", "ghz")
	}
	t.add("timeout", "timeout", cmp.Or(t.timeout, longest))
	t.add("enable-compression", "gzip", t.compress)
	return t.addMetadata()
}

// reservedMetadata is what grpc-go, and so ghz, leaves out of a user's metadata.
var reservedMetadata = []string{"content-type", "user-agent", "te", "grpc-timeout", "grpc-encoding", "grpc-message",
	"grpc-message-type", "grpc-status"}

func (t *translation) addMetadata() error {
	flag, text := "metadata", t.metadata
	if t.choose("metadata-file", "metadata") == "metadata-file" {
		content, err := readText(t.metadataFile)
		if err != nil {
			return fmt.Errorf("--metadata-file: %w", err)
		}
		flag, text = "metadata-file", string(content)
	}
	values, err := stringMap(flag, text)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if lower := strings.ToLower(name); slices.Contains(reservedMetadata, lower) {
			t.notef("--%s: %s has no effect, as in ghz: gRPC reserves that name", flag, lower)
			delete(values, name)
		}
	}
	t.addHeaders(flag, "header", values)
	return nil
}

func (t *translation) addHeaders(flag, key string, values map[string]string) {
	if len(values) > 0 {
		t.add(flag, key, values)
	}
}

func (t *translation) addConnection() error {
	if !slices.Contains([]string{"", "pick_first", "round_robin"}, t.lbStrategy) {
		return fmt.Errorf("--lb-strategy %.60q is not supported: use round_robin or pick_first", t.lbStrategy)
	}
	for _, name := range []string{"max-recv-message-size", "max-send-message-size"} {
		text := t.option(name).String()
		if size, err := humanize.ParseBytes(text); text != "" && err != nil {
			return fmt.Errorf("--%s: %.60q is not a size such as 8MB", name, text)
		} else if text != "" && size < usualMessageLimit {
			return fmt.Errorf("--%s below 4 MB is not supported: rpclab fails no call for a message's size, so leave it out", name)
		}
		t.unused("here, where no message is too large", name)
	}
	t.add("connections", "connections", t.connections)
	t.add("connect-timeout", "connect-timeout", t.connectTimeout)
	if t.keepalive > 0 {
		t.add("keepalive", "keepalive", max(t.keepalive, minKeepalive))
	}
	return nil
}
