// Findings runs every shipped study and the Go benchmarks, and writes docs/findings.md from their results.
//
// What the page shows is data: topics.go says what to run and which values answer it, and
// claims.go holds the values that circulate. No measured value is in either.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rpclab/internal/base/outfile"
	"rpclab/internal/base/spell"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "findings:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := flag.NewFlagSet("findings", flag.ExitOnError)
	dir := flags.String("dir", "findings", "the `folder` of results, NAME.json for each topic; one that is there is not measured again")
	path := flags.String("page", "docs/findings.md", "the `file` to write; its chart goes in images/ beside it")
	pageOnly := flags.Bool("page-only", false, "measure nothing, and fail if a result is missing")
	only := flags.String("only", "", "a `list` of topics, whose part of the page is printed and not written")
	_ = flags.Parse(args)
	if flags.NArg() > 0 { // it exits on an error
		return fmt.Errorf("unexpected argument %q; choose topics with -only", flags.Arg(0))
	}
	chosen, err := choose(*only)
	if err == nil && *only == "" {
		err = outfile.Check(*path)
	}
	if err == nil && !*pageOnly {
		err = measureMissing(ctx, chosen, *dir, stderr)
	}
	if err != nil {
		return err
	}
	all, err := load(chosen, *dir)
	if err != nil {
		return err
	}
	text, err := page(all)
	if err != nil {
		return err
	}
	if *only != "" {
		return writing(text)(stdout)
	}
	if err := writeChart(all, filepath.Join(filepath.Dir(*path), chartFile)); err != nil {
		return err
	}
	return outfile.Write(*path, writing(text))
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func writeChart(all []finding, path string) error {
	svg, err := chart(all)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return outfile.Write(path, writing(svg))
}

func choose(list string) (chosen []topic, err error) {
	if list == "" {
		return topics, nil
	}
	var known []string
	names := strings.Split(list, ",")
	for _, t := range topics {
		known = append(known, t.name)
		if slices.Contains(names, t.name) {
			chosen = append(chosen, t)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no topic %q%s", name, spell.Hint(name, known))
		}
	}
	return chosen, nil
}
