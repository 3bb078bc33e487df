package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/servers"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/debug"
	"rpclab/internal/spec"
)

func (a *app) serveCommand() *cobra.Command {
	var names []string
	for _, s := range catalog.All() {
		names = append(names, s.Name)
	}
	command := &cobra.Command{
		Use:       "serve STACK",
		Short:     "Start a reference server",
		Long:      "Start a reference server, print its URLs, and serve until interrupted.",
		Example:   "  rpclab serve grpc-protobuf\n  rpclab serve http-json --listen 8080 --set slots=4 --set delay=10ms",
		ValidArgs: names,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("give one stack: %s", strings.Join(names, ", "))
			}
			return nil
		},
	}
	var f serveFlags
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", "", "a port or `HOST:PORT`; the host is loopback unless given (a free port)")
	flags.StringArrayVar(&f.settings, "set", nil, "a setting as `KEY=VALUE`; repeatable; see rpclab list settings")
	flags.Uint64Var(&f.seed, "seed", 1, "the seed `N` from which service times are drawn")
	flags.StringVar(&f.debug, "debug", "", "serve /debug/pprof/, /debug/vars and /metrics at this port or `HOST:PORT` (off)")
	flags.StringSliceVar(&f.profiles, "profile", nil,
		"switch on `KINDS` that slow the server: mutex, block, timing (Server-Timing on responses)")
	flags.BoolVar(&f.sibling, "sibling", false, "be one more process of the serve that started this one")
	_ = flags.MarkHidden("sibling")
	command.RunE = func(command *cobra.Command, args []string) error {
		chosen, ok := catalog.Find(args[0])
		if !ok {
			return spec.Errorf("there is no stack %q%s", args[0], spell.Hint(args[0], names))
		}
		return a.serve(command.Context(), chosen, f)
	}
	return command
}

type serveFlags struct {
	listen, debug      string
	settings, profiles []string
	seed               uint64
	sibling            bool
}

func (a *app) serve(ctx context.Context, chosen catalog.Stack, f serveFlags) error {
	settings, err := serverSettings(chosen, f.settings)
	if err != nil {
		return spec.Errorf("--set: %w", err)
	}
	address, err := listenAddress("--listen", f.listen)
	if err != nil {
		return err
	}
	if err := a.switchOn(chosen, f.profiles); err != nil {
		return err
	}
	debugAt, err := debugAddress(chosen, settings, f.debug)
	if err != nil {
		return err
	}
	launch := servers.Launch{Address: address, Settings: settings, Seed: f.seed, Metrics: debugAt}
	launch.Timed = slices.Contains(f.profiles, "timing")
	var watchWith string
	if debugAt != "" {
		watchWith = "--metrics http://" + debugAt + "/metrics"
	}
	if debugAt != "" && !chosen.OtherRuntime() {
		l, err := net.Listen("tcp", debugAt)
		if err != nil {
			return fmt.Errorf("--debug: %w", err)
		}
		defer debug.Serve(l).Close()
		watchWith = "--pprof http://" + debugAt + " " + watchWith
	}
	if err := chosen.AvailableWith(settings); err != nil {
		return fmt.Errorf("serving %s: %w", chosen.Name, err)
	}
	if chosen.OtherRuntime() {
		if err := runtimes.Build(ctx, chosen.BuiltFor(settings), a.note); err != nil {
			return err
		}
	}
	token, err := catalog.Request{}.Authorized(settings) // no secret, as every rpclab can sign one
	if err != nil {
		return err
	}
	return a.serveProcesses(ctx, serving{chosen, launch, f.profiles, f.sibling}, func(bound string) {
		a.announce(chosen.ServedWith(settings), bound, watchWith, token.Header)
	})
}

// announce prints a stack's URLs, and then how to use it: the first URL that is printed says that it is ready.
func (a *app) announce(chosen catalog.Stack, address, watchWith string, headers []string) {
	for _, call := range chosen.Calls() {
		request, _ := chosen.Request(address, call, api.MinSize, 0) // both are valid
		fmt.Fprintln(a.stdout, request.URL)
	}
	if watchWith != "" {
		fmt.Fprintln(a.stderr, "Watch with:", watchWith)
	}
	if chosen.Caveat != "" {
		fmt.Fprintln(a.stderr, "Caveat:", chosen.Caveat)
	}
	echo, _ := chosen.Request(address, api.CallEcho, 0, 0)
	if !echo.Binary && echo.Thrift == nil { // the others need a file: a schema, or an encoded message
		fmt.Fprintln(a.stderr, "Try:", callLine(echo, headers))
	} else if headers != nil {
		fmt.Fprintln(a.stderr, "Call with:", shellquote.Join("-H", headers[0]))
	}
	if echo.Proto != nil {
		fmt.Fprintln(a.stderr, "Where a stack has no reflection, add --proto with internal/catalog/api/stack.proto from rpclab's source.")
	}
}

// debugAddress returns where serve --debug is to listen, if anywhere.
func debugAddress(chosen catalog.Stack, settings map[string]string, given string) (string, error) {
	switch {
	case given == "":
		return "", nil
	case catalog.Processes(settings) > 1:
		return "", spec.Errorf("--debug: its pages would tell of one process alone; leave it out, or the setting processes")
	case !chosen.HasMetrics():
		return "", spec.Errorf("--debug: %s has no runtime metrics to serve", chosen.Name)
	}
	address, err := listenAddress("--debug", given)
	if err != nil {
		return "", err
	}
	return daemon.WithPort(address)
}

// switchOn starts what serve --profile names.
func (a *app) switchOn(chosen catalog.Stack, kinds []string) error {
	for _, kind := range kinds {
		if chosen.OtherRuntime() && (kind == "mutex" || kind == "block") {
			return spec.Errorf("--profile: %s is Go's, and %s is not written in Go", kind, chosen.Name)
		}
		switch kind {
		case "mutex":
			runtime.SetMutexProfileFraction(1) // every wait for a lock, since a few long ones may be all that matter
		case "block":
			runtime.SetBlockProfileRate(int(100 * time.Microsecond)) // every longer wait, and a fair sample of the others
		case "timing":
			if !chosen.HasTiming() {
				fmt.Fprintf(a.stderr, "%s sends no Server-Timing.\n", chosen.Name)
			}
		default:
			return spec.Errorf("--profile: %.60q is not mutex, block or timing; other profiles need only --debug", kind)
		}
	}
	return nil
}

// readSettings reads each KEY=VALUE. The last of a key counts.
func readSettings(given []string) (map[string]string, error) {
	settings := map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%.60q is not KEY=VALUE", pair)
		}
		settings[name] = value
	}
	return settings, nil
}

func serverSettings(chosen catalog.Stack, given []string) (map[string]string, error) {
	settings, err := readSettings(given)
	if err != nil {
		return nil, err
	}
	if _, ok := settings[catalog.SettingCall]; ok {
		return nil, errors.New("a server answers all its calls; choose one with the URL, or with run --set call=NAME")
	}
	return settings, chosen.CheckSettings(settings)
}

// callLine returns the command that sends a request, with those headers.
func callLine(request catalog.Request, headers []string) string {
	words := []string{"rpclab", "call", request.URL, "-d", string(request.Data)}
	for _, header := range headers {
		words = append(words, "-H", header)
	}
	for _, key := range slices.Sorted(maps.Keys(request.Keys)) {
		words = append(words, "--"+key+"="+request.Keys[key])
	}
	return shellquote.Join(words...)
}

func listenAddress(flag, address string) (string, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") && !strings.HasPrefix(address, "::") {
		address = "127.0.0.1" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return "", spec.Errorf("%s: %w", flag, err)
	}
	return resolved.String(), nil
}
