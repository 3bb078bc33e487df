package main

import (
	"fmt"
	"html"
	"math"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

const (
	chartFile  = "images/findings.svg" // from the page's folder
	chartTitle = "The ten answers as ratios, with 95% intervals, on a log axis"
)

// The chart is as narrow as a phone, in its own units, and a wide screen shows it larger.
const (
	chartWidth  = 400
	chartZoom   = 1.25
	chartMargin = 10
	plotLeft    = 150
	plotRight   = 325
	lineHeight  = 18
	maxLabel    = 21 // characters that fit left of the plot
)

// chartStyle has a background of its own, since a page's theme need not be the one that the browser reports.
const chartStyle = `svg{font:13px system-ui,-apple-system,"Segoe UI",Helvetica,Arial,sans-serif;color:#1f2328}
.paper{fill:#fff}.faint,.inconclusive,.equivalent{color:#59636e}.grid{color:#d1d9e0}.better{color:#0969da}.worse{color:#bc4c00}
@media(prefers-color-scheme:dark){svg{color:#f0f6fc}
.paper{fill:#0d1117}.faint,.inconclusive,.equivalent{color:#9198a1}.grid{color:#3d444d}.better{color:#4493f8}.worse{color:#f0883e}}
text,circle,path{fill:currentColor}line,circle{stroke:currentColor}.inconclusive circle,.equivalent circle{fill:none}
.question{font-weight:600}.end{text-anchor:end}.tick{text-anchor:middle;font-size:11px}.bar{stroke-width:2}.open{stroke-dasharray:2 3}`

// chart draws each headline's ratios, as an SVG.
func chart(all []finding) (string, error) {
	answers := answeredBy(all)
	contrasts := make([]contrast, len(answers))
	for i, a := range answers {
		found, err := a.in(a.finding.Result)
		if err != nil {
			return "", fmt.Errorf("%s: %w", a.topic, err)
		}
		contrasts[i] = found
	}
	c := canvas{axis: axisFor(contrasts), y: chartMargin}
	c.key()
	c.ticks()
	for i, a := range answers {
		c.group(a, contrasts[i])
	}
	c.ticks()
	height := c.y + chartMargin
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 %d %.0f" width="%.0f" height="%.0f">
<title>%s</title>
<style>%s</style>
<rect class="paper" width="100%%" height="100%%" rx="6"/>
%s</svg>
`, chartWidth, height, chartZoom*chartWidth, chartZoom*height, chartTitle, chartStyle, c.body.String()), nil
}

type logAxis struct{ low, high float64 }

// widest keeps one extreme ratio from squeezing all the others together.
var widest = logAxis{0.02, 20}

func axisFor(contrasts []contrast) logAxis {
	const room = 1.3 // beyond the last interval, for one that is open
	a := logAxis{0.25, 4}
	for _, c := range contrasts {
		for _, x := range c.ratios {
			if low, high := x.ends(); widest.holds(x.Ratio) {
				a = logAxis{min(a.low, low/room), max(a.high, high*room)}
			}
		}
	}
	return logAxis{max(a.low, widest.low), min(a.high, widest.high)}
}

// ends are those of the interval, or the ratio itself if it has none.
func (x labelledRatio) ends() (low, high float64) {
	if x.Low == nil {
		return x.Ratio, x.Ratio
	}
	return *x.Low, *x.High
}

func (a logAxis) x(ratio float64) float64 {
	share := math.Log(min(max(ratio, a.low), a.high)/a.low) / math.Log(a.high/a.low)
	return plotLeft + share*(plotRight-plotLeft)
}

func (a logAxis) holds(ratio float64) bool { return a.low <= ratio && ratio <= a.high }

func (a logAxis) marks() []float64 {
	return list.Filter([]float64{0.03, 0.1, 0.3, 1, 3, 10}, a.holds)
}

// canvas is drawn from the top down, a line of text at a time.
type canvas struct {
	body strings.Builder
	axis logAxis
	y    float64 // the top of the next line
}

func (c *canvas) middle() float64 { return c.y + lineHeight/2 }

func (c *canvas) text(class string, x float64, text string) {
	const toBaseline = 4.5
	escaped := html.EscapeString(digest.Clean(text))
	fmt.Fprintf(&c.body, `<text class="%s" x="%.1f" y="%.1f">%s</text>`+"\n", class, x, c.middle()+toBaseline, escaped)
}

func (c *canvas) line(class string, x1, y1, x2, y2 float64) {
	fmt.Fprintf(&c.body, `<line class="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>`+"\n", class, x1, y1, x2, y2)
}

func (c *canvas) dot(v result.Verdict, x float64) {
	fmt.Fprintf(&c.body, `<g class="%s"><circle cx="%.1f" cy="%.1f" r="2.5"/></g>`+"\n", v, x, c.middle())
}

// arrow points from the plot's edge to a ratio beyond it.
func (c *canvas) arrow(v result.Verdict, ratio float64) {
	back := math.Copysign(8, 1-ratio)
	fmt.Fprintf(&c.body, `<path class="%s" d="M%.1f %.1fl%.0f -4v8z"/>`+"\n", v, c.axis.x(ratio), c.middle(), back)
}

func (c *canvas) key() {
	c.text("faint", chartMargin, "Ratios with 95% intervals, on a log axis")
	c.y += lineHeight
	for i, v := range []result.Verdict{result.Better, result.Worse, result.Inconclusive} {
		x := float64(chartMargin + 70*i)
		word := string(v)
		if v == result.Inconclusive {
			word = "no difference shown"
		}
		c.dot(v, x+4)
		c.text("faint", x+12, word)
	}
	c.y += lineHeight
}

func (c *canvas) ticks() {
	for _, ratio := range c.axis.marks() {
		c.text("faint tick", c.axis.x(ratio), digest.Level(ratio)+times)
	}
	c.y += lineHeight
}

func (c *canvas) group(a answered, found contrast) {
	c.text("question", chartMargin, a.question)
	c.y += lineHeight
	c.text("faint", chartMargin, a.noun+", against "+a.subjects[0].label)
	c.y += lineHeight
	for _, ratio := range c.axis.marks() {
		class := "grid"
		if ratio == 1 {
			class = "faint"
		}
		c.line(class, c.axis.x(ratio), c.y, c.axis.x(ratio), c.y+float64(lineHeight*len(found.ratios)))
	}
	for _, x := range found.ratios {
		c.ratio(x)
	}
	if found.leftOut != nil {
		c.text("faint", chartMargin, couldNotRun(found.leftOut))
		c.y += lineHeight
	}
	c.y += lineHeight / 3
}

// ratio dots the line on to the plot's edge where the interval is open.
func (c *canvas) ratio(x labelledRatio) {
	bar := func(class string, from, to float64) {
		if from < to {
			c.line(class+" "+string(x.Verdict), c.axis.x(from), c.middle(), c.axis.x(to), c.middle())
		}
	}
	low, high := x.ends()
	c.text("label", chartMargin, digest.Clip(x.label, maxLabel))
	bar("open", x.Min, low)
	bar("bar", low, high)
	bar("open", high, x.Max)
	for _, end := range list.Filter([]float64{low, high}, c.axis.holds) {
		const reach = 6 // past the dot, which would hide a narrow interval
		c.line(string(x.Verdict), c.axis.x(end), c.middle()-reach, c.axis.x(end), c.middle()+reach)
	}
	if c.axis.holds(x.Ratio) {
		c.dot(x.Verdict, c.axis.x(x.Ratio))
	} else {
		c.arrow(x.Verdict, x.Ratio)
	}
	value, _, _ := strings.Cut(ratioText(x.Bounded), " ")
	c.text("end", chartWidth-chartMargin, value)
	c.y += lineHeight
}
