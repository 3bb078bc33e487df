package main

import (
	"encoding/xml"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"rpclab/internal/scenario"
	"rpclab/result"
)

// CI shows whatever JUnit file it finds as the job's own. So unlike any other output, an older one
// does not outlast a command that measured nothing.

func isTestReport(path string) bool { return extension(path) == ".xml" }

// holdsTestReport goes by the content, as a command that failed early has yet to learn which files it reads.
func holdsTestReport(path string) bool {
	if !isTestReport(path) || !holdsData(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var root struct{ XMLName xml.Name }
	_ = xml.NewDecoder(file).Decode(&root) // the name is set even if the rest is damaged
	return root.XMLName.Local == "testsuites" || root.XMLName.Local == "testsuite"
}

// failure is the result of a command that measured nothing, for a cause that has been scrubbed.
func (a *app) failure(cause string) *result.Result {
	warning := result.Warning{Code: result.Incomplete, Message: "Nothing was measured: " + cause}
	return &result.Result{Format: result.Format, Tool: tool(), Warnings: []result.Warning{warning}, Trials: []result.Trial{}}
}

// saveFailure writes the test reports of a run that could not measure.
func (a *app) saveFailure(cause string) error {
	reports := slices.DeleteFunc(slices.Clone(a.outputs), func(path string) bool { return !isTestReport(path) })
	return a.save(a.failure(cause), reports)
}

// withdrawTestReports puts a failure in place of each older test report among the outputs.
func (a *app) withdrawTestReports(outputs []string, cause string) {
	for _, path := range outputs {
		if a.saved || !holdsTestReport(path) || a.reads(path) {
			continue
		}
		if err := save(a.failure(cause), []string{path}); err != nil {
			a.warn(err.Error())
		}
	}
}

// intendedOutputs finds the outputs of a command whose flags or scenario may be at fault.
func (a *app) intendedOutputs(args []string) []string {
	if a.outputs != nil {
		return a.outputs
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	outputs := flags.StringArrayP("output", "o", nil, "")
	dryRun := flags.Bool("dry-run", false, "")
	if flags.Parse(args) != nil || *dryRun {
		return nil
	}
	if *outputs != nil {
		return *outputs
	}
	if len(args) == 0 || !slices.Contains([]string{"run", "compare", "capacity"}, args[0]) {
		return nil
	}
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") {
			*outputs = append(*outputs, scenario.OutputsIn(arg)...)
		}
	}
	return *outputs
}
