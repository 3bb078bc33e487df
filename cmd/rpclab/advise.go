package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rpclab/internal/analysis/advice"
	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/keys"
	"rpclab/internal/observe/host"
	"rpclab/internal/report/terminal"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// Limits on needs, set above real use.
const (
	maxPeakRate = 1e9
	maxHeld     = 1_000_000_000
)

// inquiry is one question to advise.
type inquiry struct {
	needs  result.Needs
	stacks []catalog.Stack
	flags  keyFlags
	plan   scenario.Plan
	// command repeats it, but for the seed.
	command []string
}

func (a *app) adviseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "advise [STACK...] [RESULT...]",
		Short: "Say which stack fits your needs, from measurements",
		Long: "Rule stacks out by their abilities, measure the rest, and print the path, the pick, the runner-up and the evidence.\n" +
			"Name stacks to choose among only those. Name stored results to read them in place of measuring.",
		Example: `  rpclab advise --browser --schema-evolution
  rpclab advise --other-languages --streaming --size 10KB --peak-rate 50000 --p99 20ms -o advice.html
  rpclab advise grpc-protobuf connect --held-connections 5000 --bursts
  rpclab advise result.json --readable`,
	}
	q := &inquiry{flags: addKeyFlags(command, keys.Advise)}
	p99 := q.addNeeds(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		paths, err := q.readArguments(args)
		if err != nil {
			return err
		}
		if err := q.checkNeeds(command.Flags(), *p99); err != nil {
			return err
		}
		if q.flags.given("size") { // the scenario knows which sizes a record can have
			s, err := a.scenario(scenario.Input{Targets: []string{q.stacks[0].Name}, Flags: q.flags.only("size").entries()})
			if err != nil {
				return err
			}
			q.needs.SizeBytes = s.Targets[0].Size
		}
		q.command = commandLine(command, args)
		if paths != nil {
			return a.adviseFromFiles(q, paths)
		}
		return a.adviseByMeasuring(command.Context(), q)
	}
	return command
}

func (q *inquiry) addNeeds(command *cobra.Command) (p99 *time.Duration) {
	needs := &pflag.FlagSet{}
	needs.BoolVar(&q.needs.Browser, "browser", false, "a page's script calls it, with no proxy")
	needs.BoolVar(&q.needs.OtherLanguages, "other-languages", false, "clients or servers are in languages other than Go")
	needs.StringVar(&q.needs.Streaming, "streaming", "", "streams of messages; `KIND` is server, client or bidi")
	needs.Lookup("streaming").NoOptDefVal = "bidi"
	needs.BoolVar(&q.needs.Readable, "readable", false, "messages are text that people can read on the wire")
	needs.BoolVar(&q.needs.SchemaEvolution, "schema-evolution", false, "a schema has rules for changing messages under old clients")
	needs.IntVar(&q.needs.HeldConnections, "held-connections", 0, "`N` connections are held open beside the short calls")
	needs.BoolVar(&q.needs.Bursts, "bursts", false, "bursts of calls come beside the short calls")
	needs.Float64Var(&q.needs.PeakRate, "peak-rate", 0, "`N` calls a second at the peak, over all instances")
	p99 = needs.Duration("p99", 0, "a limit `D` on p99 latency, at the peak")
	command.Flags().AddFlagSet(needs)
	usage := command.UsageFunc()
	command.SetUsageFunc(func(command *cobra.Command) error {
		err := usage(command)
		fmt.Fprintf(command.OutOrStderr(), "\nNeeds, with --size:\n%s", needs.FlagUsagesWrapped(110))
		return err
	})
	return p99
}

func (q *inquiry) checkNeeds(flags *pflag.FlagSet, p99 time.Duration) error {
	n := &q.needs
	n.P99MS = result.InMilliseconds(p99)
	switch {
	case flags.Changed("streaming") && !slices.Contains(streamKinds, n.Streaming):
		return spec.Errorf("--streaming: %.40q is not server, client or bidi", n.Streaming)
	case n.HeldConnections < 0 || n.HeldConnections > maxHeld:
		return spec.Errorf("--held-connections: it takes a whole number from 0 to 1,000,000,000")
	case flags.Changed("peak-rate") && (n.PeakRate < 1 || !(n.PeakRate <= maxPeakRate)):
		return spec.Errorf("--peak-rate: it takes a number of calls a second from 1 to 1,000,000,000")
	case flags.Changed("p99") && p99 <= 0:
		return spec.Errorf("--p99: it takes a time above 0, such as 20ms")
	}
	return nil
}

var streamKinds = []string{"server", "client", "bidi"}

// readArguments takes the stacks, and returns the rest, which are files.
func (q *inquiry) readArguments(args []string) (paths []string, _ error) {
	var names []string
	for _, s := range catalog.All() {
		names = append(names, s.Name)
		if slices.Contains(args, s.Name) {
			q.stacks = append(q.stacks, s)
		}
	}
	if q.stacks == nil {
		q.stacks = catalog.InGo() // the others would have to be built
	}
	for _, arg := range args {
		switch _, err := os.Stat(arg); {
		case slices.Contains(names, arg):
		case strings.Contains(arg, "://"):
			return nil, spec.Errorf("advise chooses among stacks, and takes no URL; for servers of your own, use rpclab compare")
		case err != nil && slices.Contains(streamKinds, arg):
			return nil, spec.Errorf("%q is not a stack or a result; write --streaming=%[1]s, with the equals sign", arg)
		case err != nil && arg != standardInput && !strings.ContainsAny(arg, `./\`):
			return nil, spec.Errorf("%.80q is not a stack or a result%s", arg, spell.Hint(arg, names))
		default:
			paths = append(paths, arg)
		}
	}
	return paths, nil
}

// adopt takes the plan, whose prices are for the peak unless it names another rate.
func (q *inquiry) adopt(plan scenario.Plan) {
	q.plan = plan
	if plan.Pricing != nil && q.needs.PeakRate > 0 {
		plan.Pricing.AtRate = cmp.Or(plan.Pricing.AtRate, q.needs.PeakRate)
		q.needs.Utilization = plan.Pricing.Utilization
	}
}

func (a *app) adviseFromFiles(q *inquiry, paths []string) error {
	for _, flag := range q.flags {
		// The size is a need too. What report does not take is otherwise for measuring.
		if flag.texts != nil && flag.key.Commands&keys.Report == 0 && flag.key.Name != "size" {
			return spec.Errorf("--%s has no effect here: a stored result is read in place of measuring", flag.key.FlagName())
		}
	}
	plan, files, err := a.readStored(q.flags, paths)
	if err != nil {
		return err
	}
	q.adopt(plan)
	var results []*result.Result
	for _, file := range files {
		if err := price(file.Result, q.plan); err != nil {
			return err
		}
		results = append(results, file.Result)
	}
	results[0].LaterCommands = append(results[0].LaterCommands, q.command)
	return a.conclude(q, results)
}

// conclude stores the advice in the first result, saves that, and prints the advice alone.
func (a *app) conclude(q *inquiry, results []*result.Result) error {
	given := advice.Advise(q.needs, q.stacks, results)
	r := results[0]
	if r.Scenario == nil {
		r.Scenario = map[string]any{}
	}
	r.Advice = given
	r.Conclusion = given.Answer
	r.Scenario["question"] = "Which stack fits these needs?"
	r.DecidedBy = strings.Fields(given.RankedBy) // none if nothing was ranked
	saveError := a.save(r, q.plan.Output)
	shown := &result.Result{Complete: true, Advice: given, Conclusion: given.Answer}
	printError := terminal.Report(a.reportStream(q.plan.Output), shown)
	switch err := cmp.Or(saveError, printError); {
	case err != nil:
		return err
	case given.Decision == result.NothingFits:
		return failed{errors.New("no stack meets the needs")}
	// The study alone answers one who asks only how to serve a mix.
	case given.Decision == result.Unknown && (given.Separation == nil || q.needs.PeakRate+q.needs.P99MS > 0):
		return errors.New("the measurements lack what the needs call for")
	}
	return nil
}

// unmeasured is the result of no trial.
func unmeasured() *result.Result {
	return &result.Result{Format: result.Format, Tool: tool(), Host: host.Describe(), Complete: true, Trials: []result.Trial{}}
}

func (a *app) adviseByMeasuring(ctx context.Context, q *inquiry) error {
	plan, err := scenario.ReadPlan(q.flags.entries())
	if err == nil {
		err = checkOutputs(plan.Output)
	}
	if err != nil {
		return err
	}
	q.adopt(plan)
	left, path := advice.Screen(q.needs, q.stacks)
	omitted := map[string]string{}
	left = slices.DeleteFunc(left, func(name string) bool {
		s, _ := catalog.Find(name)
		if err := s.Available(); err != nil {
			omitted[name] = err.Error()
		}
		return omitted[name] != ""
	})
	results := []*result.Result{unmeasured()}
	var cause error
	if len(left) > 0 {
		s, err := a.newSurvey(ctx, q, left)
		if err != nil {
			return err
		}
		if plan.DryRun {
			return s.describe(a.stdout, path)
		}
		fmt.Fprintln(a.stderr, s.summary())
		results, cause = s.run(ctx)
	} else if plan.DryRun {
		q.plan.Output = nil
	}
	results[0].Omitted = omitted
	results[0].Command = slices.Concat(q.command, []string{fmt.Sprint("--seed=", plan.Seed)})
	if cause != nil {
		return a.keepUnfinished(q, results[0], cause)
	}
	return a.conclude(q, results)
}

// keepUnfinished saves the trials, and gives no advice: stopping early would choose the evidence.
func (a *app) keepUnfinished(q *inquiry, r *result.Result, cause error) error {
	r.Complete = false
	if len(r.Trials) == 0 && !errors.Is(cause, errInterrupted) {
		return cause
	}
	if err := a.save(r, q.plan.Output); err != nil {
		return err
	}
	return fmt.Errorf("%w; no advice is given from unfinished rounds", cause)
}
