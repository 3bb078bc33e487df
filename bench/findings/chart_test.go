package main

import (
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"rpclab/result"
)

type drawnChart struct {
	Texts  []string `xml:"text"`
	Arrows []struct {
		Outline string `xml:"d,attr"`
	} `xml:"path"`
	Lines []struct {
		Class string  `xml:"class,attr"`
		X1    float64 `xml:"x1,attr"`
		X2    float64 `xml:"x2,attr"`
	} `xml:"line"`
}

// span returns the ends of the first line of that class.
func (c drawnChart) span(class string) (from, to float64) {
	for _, l := range c.Lines {
		if l.Class == class {
			return l.X1, l.X2
		}
	}
	return math.NaN(), math.NaN()
}

const markupLabel = `<b>&"`

func chartOf(t *testing.T, r *result.Result) (drawn drawnChart) {
	t.Helper()
	pair := topic{name: headlines[0].topic, answer: versus(throughput, subjects{rest, {markupLabel, "thrift-http-json"}})}
	svg, err := chart([]finding{{pair, r}})
	if err == nil {
		err = xml.Unmarshal([]byte(svg), &drawn)
	}
	if err != nil {
		t.Fatal(err)
	}
	return drawn
}

func TestTheChartHasALogAxisAndKeepsTextAsText(t *testing.T) {
	r := thriftJSON(2)
	r.Trials[1].RPS *= 2 // so the interval runs from 2 to 4
	drawn := chartOf(t, r)
	one, _ := drawn.span("faint")
	two, four := drawn.span("bar better")
	if !(plotLeft < one && one < two && four < plotRight && math.Abs((four-two)-(two-one)) < 0.2) {
		t.Errorf("1, 2 and 4 are at %v, %v and %v", one, two, four)
	}
	for _, text := range []string{headlines[0].question, markupLabel, "2.00×"} {
		if !slices.Contains(drawn.Texts, text) {
			t.Errorf("%q is not among %q", text, drawn.Texts)
		}
	}
}

func TestARatioBeyondTheAxisIsAnArrow(t *testing.T) {
	drawn := chartOf(t, thriftJSON(0.001))
	if len(drawn.Arrows) != 1 || !strings.HasPrefix(drawn.Arrows[0].Outline, fmt.Sprint("M", plotLeft)) {
		t.Errorf("got the arrows %v", drawn.Arrows)
	}
	if !slices.Contains(drawn.Texts, "0.00100×") {
		t.Errorf("its value is not among %q", drawn.Texts)
	}
}

func TestTheChartShowsWhatIsNotKnown(t *testing.T) {
	r := thriftJSON(2)
	for i := 1; i < len(r.Trials); i += 2 {
		r.Trials[i].Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
	}
	if from, to := chartOf(t, r).span("open better"); !(from < to && to == plotRight) {
		t.Errorf("an interval that is open above runs on from %v to %v", from, to)
	}
	if texts := chartOf(t, withoutThrift()).Texts; !slices.Contains(texts, markupLabel+" could not run here") {
		t.Errorf("a target that was left out is not named in %q", texts)
	}
}
