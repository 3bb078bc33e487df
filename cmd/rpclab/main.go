// Rpclab load-tests an RPC service, and compares it with others.
//
// This package turns flags into a scenario, and what came of it into output and an exit status.
// A command is a function of its arguments and three streams.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"rpclab/internal/base/secret"
	"rpclab/internal/generate/self"
	"rpclab/internal/protocol/all"
	"rpclab/internal/report/digest"
	"rpclab/internal/spec"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1 // a threshold or a gate failed, or no call succeeded
	exitBadInput    = 2
	exitNotMeasured = 3
	exitInterrupted = 130
)

var drivers = all.Drivers()

// failed is a measurement that was made, and fell short.
type failed struct{ error }

// app is one invocation.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// secrets are the scenario's, once it has been read. No error may repeat one.
	secrets secret.Set
	// started is false until a command begins, and so while an error can only be one of usage.
	started bool
	// interrupted is closed at a signal, or when a standard stream's reader has gone.
	interrupted <-chan struct{}
	// inputs are the files that the command reads, and outputs those that it is to write, as far as they are known.
	inputs, outputs []string
	// saved is true once the outputs hold what came of the command, or if they are not to be written.
	saved bool
	// details is true if a comparison is to be printed whole, and not as one screen.
	details bool
}

func init() {
	cobra.EnableCommandSorting = false // help lists them in the order of use
	// quic-go would log, once, that the kernel's UDP buffers are smaller than it likes.
	os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true")
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "run" { // a reference server's collector is part of what is measured
		self.PostponeFirstCollection()
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	interrupt := func() { cancel(errInterrupted) }
	obeySignals(interrupt)
	a := &app{stdin: os.Stdin, stdout: newStream(ctx, os.Stdout, interrupt), stderr: newStream(ctx, os.Stderr, interrupt)}
	os.Exit(a.run(ctx, os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	a.interrupted = ctx.Done()
	root := &cobra.Command{
		Use:   "rpclab",
		Short: "Load-test an RPC service, and compare it with others",
		Example: `  rpclab compare                                    # seven reference servers on the same work
  rpclab call grpc://localhost:50051                # list a server's methods
  rpclab run http://localhost:8080/orders/7 -r 5000 # one load test
  source <(rpclab completion bash)                  # or zsh, fish, powershell`,
		Version:          describeBuild(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.AddCommand(a.callCommand(), a.runCommand(), a.capacityCommand(), a.compareCommand(), a.importCommand(), a.diffCommand(),
		a.trendCommand(), a.reportCommand(), a.adviseCommand(), a.serveCommand(), a.relayCommand(), a.listCommand(), a.doctorCommand(),
		a.ghzCommand(), a.shardCommand())
	root.SetFlagErrorFunc(withNearestFlag)
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	addCompletion(root)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if !a.started {
		err = spec.Errorf("%s; see %s --help", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
	}
	cause := a.secrets.Scrub(err.Error())
	a.withdrawTestReports(a.intendedOutputs(args), cause)
	fmt.Fprintln(a.stderr, "rpclab:", cleanLines(cause))
	switch {
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case errors.As(err, new(failed)):
		return exitFailed
	case errors.As(err, new(*spec.Error)):
		return exitBadInput
	}
	return exitNotMeasured
}

func isTerminal(w io.Writer) bool {
	file := fileOf(w)
	return file != nil && term.IsTerminal(int(file.Fd()))
}

// sameFile reports whether two streams lead to one place, such as a terminal.
func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file := fileOf(w); file != nil {
			info, _ = file.Stat()
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

// cleanLines makes text of several lines safe for a terminal.
func cleanLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = digest.Clean(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}
