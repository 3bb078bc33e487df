// Package junit writes a result as the test report that CI systems show: a case for each threshold,
// gate and search, one for each variant's having answered, and an error if the run was cut short.
package junit

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

type suite struct {
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Time     float64    `xml:"time,attr"`
	Cases    []testCase `xml:"testcase"`
	Output   string     `xml:"system-out,omitempty"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *message `xml:"failure"`
	Error   *message `xml:"error"`
	Skipped *message `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type message struct {
	Message string `xml:"message,attr"`
}

// Write writes the report. An inconclusive gate that passes is a skipped case.
func Write(w io.Writer, r *result.Result) error {
	d := digest.Of(r)
	s := &suite{Name: "rpclab", Output: strings.TrimSpace(digest.Clean(d.Conclusion) + "\n" + strings.Join(digest.StackCaveats(r), "\n"))}
	for i := range r.Trials {
		s.Time += r.Trials[i].ElapsedS
	}
	for _, v := range r.Variants() {
		if trials := r.Whole(v, result.Compared...); trials != nil && trials[0].Benchmark != nil {
			s.add(digest.Check{Subject: v.String(), Limit: "the benchmark ran", Passed: true, Measured: units.Counted(len(trials), "round")})
		} else if trials != nil {
			all := result.Merge(trials)
			limit := "some call succeeds"
			good := all.Requests.OK
			of := all.Requests.Due()
			if trials[0].OnlyHeld() && all.Held != nil {
				limit = "some connection is held"
				good = all.Held.AtEnd
				of = all.Held.Asked
			}
			s.add(digest.Check{Subject: v.String(), Limit: limit, Passed: good > 0, Measured: units.Count(good) + " of " + units.Count(of)})
		}
	}
	for _, o := range verdict.Outages(r) {
		if o.Lost < o.Of { // or the case above has failed already
			s.add(digest.Check{Subject: o.Variant.String(), Limit: "most " + o.What + " succeed", Measured: o.String()})
		}
	}
	for _, c := range slices.DeleteFunc(slices.Clone(r.Capacity), func(c result.Capacity) bool { return !c.Complete }) {
		check := digest.Check{Subject: result.Variant{Target: c.Target, Point: c.Settings}.String(), Limit: "some rate meets " + units.List(c.Thresholds), Note: c.Evidence}
		check.Passed = c.RPSLow != nil
		if check.Passed {
			check.Measured = units.Number(*c.RPSLow) + "/s"
		}
		s.add(check)
	}
	for _, c := range d.Checks {
		s.add(c)
	}
	if why := unfinished(r); why != "" {
		s.Errors++
		s.Cases = append(s.Cases, testCase{Class: "rpclab", Name: "every trial ran", Error: &message{digest.Clean(why)}})
	}
	s.Tests, s.Time = len(s.Cases), float64(int64(1000*s.Time+0.5))/1000
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   *suite   `xml:"testsuite"`
	}{Suite: s}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

// unfinished says what kept the result from being whole, with any cause that it records. It is empty if nothing did.
func unfinished(r *result.Result) string {
	why := r.Flaw()
	if len(r.Trials) == 0 {
		why = "nothing was measured"
	}
	for _, w := range r.Warnings {
		if w.Code == result.Incomplete && why != "" {
			why += ": " + w.Message
			break
		}
	}
	return why
}

func (s *suite) add(c digest.Check) {
	text := digest.Clean(strings.Trim(c.Measured+"; "+c.Note, "; "))
	added := testCase{Class: digest.Clean(c.Subject), Name: digest.Clean(strings.TrimSpace(strings.ToLower(c.Kind) + " " + c.Limit)), Output: text}
	if !c.Passed {
		added.Failure, s.Failures = &message{text}, s.Failures+1
	} else if c.Inconclusive {
		added.Skipped, s.Skipped = &message{text}, s.Skipped+1
	}
	s.Cases = append(s.Cases, added)
}
