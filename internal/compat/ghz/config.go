// Package ghz speaks ghz's interface: its flags and configuration files in, its reports out.
//
// It measures nothing itself. Flags become a scenario's keys, and a report is a function of the
// trial. ghz's names, defaults and shapes are kept, and its faults are not. What cannot be honoured
// is refused by name, and a flag that has no effect gets a note.
package ghz

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// longest is a scenario's limit on a duration. It stands in where ghz has no limit.
const longest = 365 * 24 * time.Hour

// Config is ghz's options. Its flags fill it in, and then Load does.
type Config struct {
	// Output is the report's file, or is empty for standard output.
	Output string
	CPUs   int
	// Note hears of each flag that does not do what it does in ghz.
	Note func(string)

	file, host, call             string
	proto, protoset, importPaths string

	insecure, skipTLS                   bool
	cacert, cert, key, cname, authority string

	rps, concurrency, total        int
	async                          bool
	load, workers                  schedule
	timeout, duration, maxDuration time.Duration
	durationStop                   string

	data, dataFile, binaryFile              string
	binary                                  bool
	metadata, metadataFile, reflectMetadata string
	noFunctions, noTemplates                bool

	streamInterval, streamDuration time.Duration
	streamCount                    int
	dynamicMessages                bool

	connections                  int
	connectTimeout, keepalive    time.Duration
	compress                     bool
	lbStrategy, maxRecv, maxSend string

	format, name, tags, debug string
	skipFirst                 int
	countErrors               bool

	options []*option
	tagMap  map[string]string
	// flagOf has, for each key of the scenario, the flag that set it.
	flagOf map[string]string
}

// Files returns those that Load reads. The scenario knows the others.
func (c *Config) Files() []string {
	return slices.DeleteFunc([]string{c.file, c.metadataFile}, func(name string) bool { return name == "" })
}

// option is one flag, and the configuration file's key of the same name.
type option struct {
	name    string
	field   any    // a *string, *int, *bool or *time.Duration
	initial string // the default, as String gives it
	from    origin
}

type origin int

const (
	fromDefault origin = iota
	fromFile
	fromFlag
)

// NewConfig returns ghz's defaults, and adds the flags that change them.
func NewConfig(flags *pflag.FlagSet) *Config {
	c := &Config{
		CPUs: runtime.GOMAXPROCS(0), concurrency: 50, total: 200, connections: 1, format: "summary",
		timeout: 20 * time.Second, connectTimeout: 10 * time.Second, durationStop: "close",
		load: schedule{flag: "load", kind: "const"}, workers: schedule{flag: "concurrency", kind: "const", step: 1},
		flagOf: map[string]string{},
	}
	add := func(field any, name, short, help string) {
		o := &option{name: name, field: field}
		o.initial, c.options = o.String(), append(c.options, o)
		flag := flags.VarPF(o, name, short, help)
		if slices.Contains([]string{"0", "0s", "false"}, o.initial) {
			flag.DefValue = "" // so that help leaves it out
		}
		if _, isSwitch := field.(*bool); isSwitch {
			flag.NoOptDefVal = "true"
			flags.BoolFunc("no-"+name, "", func(string) error { return o.Set("false") })
			flags.Lookup("no-" + name).Hidden = true
		}
	}
	flags.SortFlags = false
	add(&c.file, "config", "", "a JSON, TOML or YAML `FILE` whose keys are these flags' names, and host")
	add(&c.call, "call", "", "the `METHOD`, as pkg.Service/Method or pkg.Service.Method")
	add(&c.proto, "proto", "", "a .proto `FILE`, in place of reflection")
	add(&c.protoset, "protoset", "", "a descriptor set's `FILE`, in place of reflection")
	add(&c.importPaths, "import-paths", "i", "a comma `LIST` of roots for imports, after the file's folder and the current one")

	add(&c.insecure, "insecure", "", "speak clear text, not TLS")
	add(&c.skipTLS, "skipTLS", "", "accept any certificate")
	add(&c.cacert, "cacert", "", "a `FILE` of certificates to trust")
	add(&c.cert, "cert", "", "a client certificate's `FILE`")
	add(&c.key, "key", "", "its private key's `FILE`")
	add(&c.cname, "cname", "", "the `NAME` to ask for and verify")
	add(&c.authority, "authority", "", "the `HOST` to send as :authority")

	add(&c.concurrency, "concurrency", "c", "calls in flight")
	add(&c.rps, "rps", "r", "calls a second, in total")
	add(&c.async, "async", "", "send without waiting for earlier calls, whatever the concurrency")
	for _, s := range []*schedule{&c.load, &c.workers} {
		add(&s.kind, s.flag+"-schedule", "", "the `KIND` of change in the "+s.flag+": const, step, or line for a step each second")
		add(&s.start, s.flag+"-start", "", "the first level")
		add(&s.step, s.flag+"-step", "", "the change at each step, which may be negative")
		add(&s.end, s.flag+"-end", "", "the last level")
		add(&s.stepDuration, s.flag+"-step-duration", "", "the length of a step")
		add(&s.maxDuration, s.flag+"-max-duration", "", "when the changes end")
	}
	add(&c.total, "total", "n", "stop after this many calls")
	add(&c.duration, "duration", "z", "stop after this long, whatever the total")
	add(&c.maxDuration, "max-duration", "x", "as in ghz 0.121, the same as --duration, which it overrides")
	add(&c.durationStop, "duration-stop", "", "a `MODE` for calls still in flight 1s after the end: close, wait or ignore")
	add(&c.timeout, "timeout", "t", "a call's deadline, or 0 for none")

	add(&c.data, "data", "d", "a message or an array of them, as `JSON`; @ reads standard input")
	add(&c.dataFile, "data-file", "D", "the same from a `FILE`")
	add(&c.binary, "binary", "b", "read an encoded message, or several with varint lengths, from standard input")
	add(&c.binaryFile, "binary-file", "B", "the same from a `FILE`")
	add(&c.metadata, "metadata", "m", "metadata, as a `JSON` object")
	add(&c.metadataFile, "metadata-file", "M", "the same from a `FILE`")
	add(&c.reflectMetadata, "reflect-metadata", "", "metadata for reflection alone, as a `JSON` object")
	add(&c.noTemplates, "disable-template-data", "", "send {{...}} as it is")
	add(&c.noFunctions, "disable-template-functions", "", "accepted: unused functions cost nothing")

	add(&c.streamInterval, "stream-interval", "", "the time between a stream's messages")
	add(&c.streamDuration, "stream-call-duration", "", "close a stream after this long")
	add(&c.streamCount, "stream-call-count", "", "close a stream after this many messages")
	add(&c.dynamicMessages, "stream-dynamic-messages", "", "render the template afresh for a stream's messages")

	add(&c.connections, "connections", "", "connections to share the calls")
	add(&c.connectTimeout, "connect-timeout", "", "how long opening one may take")
	add(&c.keepalive, "keepalive", "", "the time between pings, at least 10s")
	add(&c.compress, "enable-compression", "e", "compress requests with gzip")
	add(&c.lbStrategy, "lb-strategy", "", "a `POLICY`: pick_first, or round_robin for that many connections to each address")
	add(&c.maxRecv, "max-recv-message-size", "", "accepted for a `SIZE` from 4 MB: no message is too large")
	add(&c.maxSend, "max-send-message-size", "", "accepted for a `SIZE` from 4 MB: no message is too large")

	add(&c.Output, "output", "o", "write the report to this `FILE`")
	add(&c.format, "format", "O", "the report's `FORMAT`: summary, json, pretty or csv")
	add(&c.skipFirst, "skipFirst", "", "leave the first calls to end out of the report")
	add(&c.countErrors, "count-errors", "", "put failed calls in the latencies")
	add(&c.name, "name", "", "a `NAME` for the report")
	add(&c.tags, "tags", "", "tags for the report, as a `JSON` object")
	add(&c.CPUs, "cpus", "", "the most cores to send load from")
	add(&c.debug, "debug", "", "")
	flags.Lookup("debug").Hidden = true // known only so that it can be refused by name
	c.options = append(c.options, &option{name: "host", field: &c.host})
	return c
}

func (o *option) Type() string {
	switch o.field.(type) {
	case *bool:
		return "bool"
	case *time.Duration:
		return "D"
	}
	return "N" // a string's help names its value
}

func (o *option) String() string {
	switch field := o.field.(type) {
	case *bool:
		return strconv.FormatBool(*field)
	case *int:
		return strconv.Itoa(*field)
	case *time.Duration:
		return field.String()
	}
	return *o.field.(*string)
}

// Set never fails on a string, as pflag would repeat it in the error, and it may hold a credential.
func (o *option) Set(text string) (err error) {
	o.from, text = fromFlag, strings.TrimSpace(text)
	switch field := o.field.(type) {
	case *string:
		*field = text
	case *bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(text))
		*field = i%2 == 1
		if i < 0 {
			return errors.New("it is neither true nor false")
		}
	case *int:
		minimum := 0
		if strings.HasSuffix(o.name, "-step") {
			minimum = math.MinInt32
		}
		*field, err = strconv.Atoi(text)
		if err != nil || *field < minimum || *field > math.MaxInt32 {
			return fmt.Errorf("it is not a whole number from %d to %d", minimum, math.MaxInt32)
		}
	case *time.Duration:
		*field, err = time.ParseDuration(text)
		if err != nil || *field < 0 || *field > longest {
			return errors.New("it is not a time with a unit, such as 500ms or 10s, from 0 to a year")
		}
	}
	return nil
}

// option finds an option by its name in any letter case, or returns nil.
func (c *Config) option(name string) *option {
	if i := slices.IndexFunc(c.options, func(o *option) bool { return strings.EqualFold(o.name, name) }); i >= 0 {
		return c.options[i]
	}
	return nil
}

// changed reports whether an option differs from its default.
func (o *option) changed() bool { return o.String() != o.initial }

func (c *Config) notef(format string, args ...any) { c.Note(fmt.Sprintf(format, args...)) }

// unused notes each of the options that was changed, since none has an effect.
func (c *Config) unused(why string, names ...string) {
	for _, name := range names {
		if c.option(name).changed() {
			c.notef("--%s has no effect %s", name, why)
		}
	}
}

// choose returns which of the rival options applies, or "". A flag beats the file, and then the first wins.
func (c *Config) choose(names ...string) (chosen string) {
	given := slices.DeleteFunc(names, func(name string) bool { return !c.option(name).changed() })
	slices.SortStableFunc(given, func(a, b string) int { return int(c.option(b).from - c.option(a).from) })
	for _, name := range given {
		if chosen == "" {
			chosen = name
		} else if c.option(name).from == c.option(chosen).from {
			c.unused("with --"+chosen, name)
		}
	}
	return chosen
}
