//go:build linux

// Bench measures what rpclab costs beside the other load generators that are installed.
//
// It trusts no generator's word. One stock server, on a core of its own, counts the requests and
// checks their size, and the kernel reports each generator's CPU and memory. Generators run on
// another core in shuffled rounds, and are compared within a round. Only the ratios carry to
// another machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"rpclab/internal/observe/host"
)

const none = "none"

type options struct {
	cases    *regexp.Regexp
	only     *regexp.Regexp // rows of stacks and features
	rounds   int
	duration time.Duration
	soak     time.Duration
	lines    int
	speed    int
	streams  int
	peers    []string
	rpclab   string // a binary's path, none, or empty to build one
	baseline string // another binary's path, or empty

	runs       int // 0 for each case's own number
	gate       string
	regression float64 // in percent
	quiet      bool
	seed       uint64
}

// helpers are the processes that this program starts itself as, by their first argument.
var helpers = map[string]func(args []string) error{
	serveCommand: serve, ordersCommand: serveOrders, neighbourCommand: disturb, modelCommand: serveModel,
}

func main() {
	var err error
	if len(os.Args) > 1 && helpers[os.Args[1]] != nil {
		err = helpers[os.Args[1]](os.Args[2:])
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, os.Args[1:], os.Stdout, os.Stderr)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string) (options, error) {
	var o options
	known := peerNames()
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	pattern := flags.String("case", "", "run the cases that match this `regexp`: "+strings.Join(caseNames(), ", "))
	only := flags.String("only", "", "in the cases stacks and features, run the rows that match this `regexp`, such as 'gRPC: .*check'")
	chosen := flags.String("peers", strings.Join(known, ","), "the `list` of peers to run, or none")
	flags.IntVar(&o.rounds, "rounds", 5, "runs of each generator in each case")
	flags.DurationVar(&o.duration, "duration", 3*time.Second, "the length of a run, in whole seconds")
	flags.DurationVar(&o.soak, "soak", 20*time.Minute, "the length of the case soak")
	flags.IntVar(&o.lines, "lines", 10_000_000, "the lines of the longer log in the case replay")
	flags.IntVar(&o.speed, "speed", 10, "the speed at which it replays its logs of 2,000 lines a second")
	flags.IntVar(&o.streams, "streams", 2000, "the streams that are open at once in the case model")
	flags.StringVar(&o.rpclab, "rpclab", "", "the `path` of a binary to measure in place of a fresh build, or none")
	flags.StringVar(&o.baseline, "baseline", "", "the `path` of another build of rpclab, to run as a peer in the same rounds")
	flags.IntVar(&o.runs, "runs", 0,
		"runs in each gate case (20), slices case (5), stacks, features and bare (3), model (1), "+
			"capacity-repeats (5) and gate-limit (2000)")
	flags.StringVar(&o.gate, "gate", "cpu_per_request<+3%", "the `gate` of the gate cases")
	flags.Float64Var(&o.regression, "regression", 5, "the `percent` by which their dearer build is dearer")
	flags.BoolVar(&o.quiet, "quiet", false, "run the gate and slices cases without a neighbour")
	flags.Uint64Var(&o.seed, "seed", 1, "the seed of the neighbour's bursts and of simulations")
	err := flags.Parse(args)
	if err == nil {
		o.cases, err = regexp.Compile(*pattern)
	}
	if err == nil {
		o.only, err = regexp.Compile(*only)
	}
	if *chosen != none {
		o.peers = strings.Split(*chosen, ",")
	}
	unknown := slices.IndexFunc(o.peers, func(name string) bool { return !slices.Contains(known, name) })
	switch {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; choose cases with -case", flags.Arg(0))
	case !slices.ContainsFunc(caseNames(), o.cases.MatchString):
		err = fmt.Errorf("no case matches %q; there are %s", *pattern, strings.Join(caseNames(), ", "))
	case unknown >= 0:
		err = fmt.Errorf("unknown peer %q; there are %s", o.peers[unknown], strings.Join(known, ", "))
	case o.rounds < 1:
		err = errors.New("-rounds must be 1 or more")
	case o.runs < 0:
		err = errors.New("-runs must be 1 or more")
	case !(o.regression > 0):
		err = errors.New("-regression must be above 0")
	case o.soak < time.Minute:
		err = errors.New("-soak must be a minute or more")
	case o.lines < minLogLines:
		err = fmt.Errorf("-lines must be %d or more", minLogLines)
	case o.streams < 1:
		err = errors.New("-streams must be 1 or more")
	case o.speed < 1:
		err = errors.New("-speed must be 1 or more")
	case o.duration < time.Second || o.duration%time.Second != 0:
		err = errors.New("-duration must be a whole number of seconds, since wrk takes no other")
	}
	return o, err
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	r, err := newRig(ctx)
	if err != nil {
		return err
	}
	defer r.close()

	programs := map[string]string{} // by generator
	if o.rpclab == "" {
		if o.rpclab, err = r.build(ctx); err != nil {
			return err
		}
	}
	if o.rpclab != none {
		if programs[rpclab.name], err = exec.LookPath(o.rpclab); err != nil {
			return err
		}
	}
	if o.baseline != "" {
		if programs[baselineName], err = exec.LookPath(o.baseline); err != nil {
			return err
		}
	}
	fmt.Fprintf(stdout, "The server is on core %d and each generator on core %d, over loopback. Values are medians over\n"+
		"shuffled rounds of %v, with ranges in brackets. A generator's CPU and memory cover its whole process,\n"+
		"start-up and report included. Requests are counted by the server.\n", r.serverCPU, r.generatorCPU, o.duration)
	for _, peer := range peers {
		if !slices.Contains(o.peers, peer.name) {
			continue
		}
		if path, err := exec.LookPath(peer.name); err == nil {
			programs[peer.name] = path
		} else {
			fmt.Fprintf(stdout, "\n%s is not on the PATH. Install it with `%s`.\n", peer.name, peer.install)
		}
	}

	var outcomes []outcome
	for _, c := range cases {
		if !o.cases.MatchString(c.name) || !canServe(stdout, c) {
			continue
		}
		stolenSince := host.WatchSteal()
		measured, err := runCase(ctx, r, c.withBaseline(), o, programs, stderr)
		if err != nil {
			return err
		}
		if len(measured.samples) > 0 {
			outcomes = append(outcomes, measured)
			writeCase(stdout, measured)
			writeSteal(stdout, stolenSince)
		}
	}
	ran := len(outcomes) > 0
	for _, c := range ownCases {
		if program := programs[rpclab.name]; program != "" && o.cases.MatchString(c.name) {
			fmt.Fprintln(stderr, c.name)
			stolenSince := host.WatchSteal()
			if err := c.write(ctx, stdout, lab{r, program, stderr}, o); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			writeSteal(stdout, stolenSince)
			ran = true
		}
	}
	if !ran {
		return errors.New("none of the chosen generators runs any of the chosen cases")
	}
	writeGoals(stdout, outcomes)
	return nil
}

// runCase returns a sample per round for each of the case's entrants that has a program.
func runCase(ctx context.Context, r *rig, c benchCase, o options, programs map[string]string, progress io.Writer) (outcome, error) {
	entrants := slices.DeleteFunc(slices.Clone(c.entrants), func(e entrant) bool { return programs[e.name] == "" })
	rounds := o.rounds
	if c.maxRounds > 0 {
		rounds = min(rounds, c.maxRounds)
	}
	samples := map[string][]sample{}
	for round := range rounds {
		for _, i := range rand.Perm(len(entrants)) {
			e := entrants[i]
			if len(samples[e.label()]) < round { // a baseline that was left out
				continue
			}
			fmt.Fprintf(progress, "%s, round %d of %d: %s\n", c.name, round+1, rounds, e.label())
			s, err := r.measure(ctx, programs[e.name], e, c.load, o.duration)
			if ctx.Err() != nil {
				return outcome{}, errors.New("interrupted")
			}
			if err != nil && e.name == baselineName && round == 0 { // an older build may lack a flag
				fmt.Fprintf(progress, "%s: %s is left out: %v\n", c.name, e.label(), err)
				if _, err := r.takeTally(ctx); err != nil { // so that its requests count for no other
					return outcome{}, err
				}
				continue
			}
			if err != nil {
				return outcome{}, fmt.Errorf("%s, %s: %w", c.name, e.label(), err)
			}
			samples[e.label()] = append(samples[e.label()], s)
		}
	}
	measured := newOutcome(c, samples)
	return measured, measured.checkHandshakes()
}
