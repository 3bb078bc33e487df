package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/scenario"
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
	address := command.Flags().String("listen", "", "a port or `HOST:PORT`; the host is loopback unless given (a free port)")
	given := command.Flags().StringArray("set", nil, "a setting as `KEY=VALUE`; repeatable; see rpclab list settings")
	seed := command.Flags().Uint64("seed", 1, "the seed `N` from which service times are drawn")
	debugAt := command.Flags().String("debug", "", "serve /debug/pprof/, /debug/vars and /metrics at this port or `HOST:PORT` (off)")
	profiles := command.Flags().StringSlice("profile", nil, "switch on `KINDS` that slow the server: mutex, block, timing (Server-Timing on responses)")
	sibling := command.Flags().Bool("sibling", false, "be one more process of the serve that started this one")
	_ = command.Flags().MarkHidden("sibling")
	command.RunE = func(command *cobra.Command, args []string) error {
		chosen, ok := catalog.Find(args[0])
		if !ok {
			return spec.Errorf("there is no stack %q%s", args[0], spell.Hint(args[0], names))
		}
		settings, err := serverSettings(chosen, *given)
		if err != nil {
			return spec.Errorf("--set: %w", err)
		}
		resolved, err := listenAddress("--listen", *address)
		if err != nil {
			return err
		}
		if chosen, err = a.switchOn(chosen, *profiles); err != nil {
			return err
		}
		if *debugAt != "" && catalog.Processes(settings) > 1 {
			return spec.Errorf("--debug: its pages would tell of one process alone; leave it out, or the setting processes")
		}
		var watchWith string
		if chosen.OtherRuntime() {
			if chosen, watchWith, err = a.readyOtherRuntime(command.Context(), chosen, settings, *debugAt); err != nil {
				return err
			}
		} else if *debugAt != "" {
			l, err := listenDebug(*debugAt)
			if err != nil {
				return err
			}
			defer debug.Serve(l).Close()
			watchWith = fmt.Sprintf("--pprof http://%s --metrics http://%[1]s/metrics", l.Addr())
		}
		chosen = chosen.ServedWith(settings)
		token, err := catalog.Request{}.Authorized(settings) // no secret, as every rpclab can sign one
		if err != nil {
			return err
		}
		return a.serveProcesses(command.Context(), serving{chosen, resolved, settings, *seed, *profiles, *sibling}, func(bound string) {
			for _, call := range chosen.Calls() {
				request, _ := chosen.Request(bound, call, scenario.DefaultSize, 0) // both are valid
				fmt.Fprintln(a.stdout, request.URL)
			}
			if watchWith != "" { // not sooner: the first URL that is printed says that the stack is ready
				fmt.Fprintln(a.stderr, "Watch with:", watchWith)
			}
			if chosen.Caveat != "" {
				fmt.Fprintln(a.stderr, "Caveat:", chosen.Caveat)
			}
			// The others need a file: a schema, or an encoded message.
			if echo, _ := chosen.Request(bound, "echo", 0, 0); !echo.Binary && echo.Thrift == nil {
				fmt.Fprintln(a.stderr, "Try:", callLine(echo, token.Header))
				if echo.Proto != nil {
					fmt.Fprintln(a.stderr, "Where a stack has no reflection, add --proto with internal/servers/pb/stack.proto from rpclab's source.")
				}
			} else if token.Header != nil {
				fmt.Fprintln(a.stderr, "Call with:", shellquote.Join("-H", token.Header[0]))
			}
		})
	}
	return command
}

// readyOtherRuntime builds a stack in another language. It returns the flag that watches it, if there is one.
func (a *app) readyOtherRuntime(ctx context.Context, chosen catalog.Stack, settings map[string]string, debugAt string) (_ catalog.Stack, watchWith string, err error) {
	if debugAt != "" {
		if !chosen.HasMetrics() {
			return chosen, "", spec.Errorf("--debug: %s has no runtime figures to serve", chosen.Name)
		}
		if debugAt, err = listenAddress("--debug", debugAt); err == nil {
			debugAt, err = catalog.WithPort(debugAt)
		}
		chosen = chosen.WithMetricsAt(debugAt)
		watchWith = "--metrics http://" + debugAt + "/metrics"
	}
	if err = cmp.Or(err, chosen.AvailableWith(settings)); err == nil {
		_, err = chosen.Build(ctx, a.note)
	}
	return chosen, watchWith, err
}

// switchOn starts what serve --profile names.
func (a *app) switchOn(chosen catalog.Stack, kinds []string) (catalog.Stack, error) {
	for _, kind := range kinds {
		if chosen.OtherRuntime() && (kind == "mutex" || kind == "block") {
			return chosen, spec.Errorf("--profile: %s is Go's, and %s is not written in Go", kind, chosen.Name)
		}
		switch kind {
		case "mutex":
			debug.SampleMutexes()
		case "block":
			debug.SampleBlocking()
		case "timing":
			var ok bool
			if chosen, ok = chosen.Timed(); !ok {
				fmt.Fprintf(a.stderr, "%s sends no Server-Timing.\n", chosen.Name)
			}
		default:
			return chosen, spec.Errorf("--profile: %.60q is not mutex, block or timing; other profiles need only --debug", kind)
		}
	}
	return chosen, nil
}

// listenDebug opens the address of serve --debug.
func listenDebug(address string) (net.Listener, error) {
	resolved, err := listenAddress("--debug", address)
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("--debug: %w", err)
	}
	return l, nil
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
