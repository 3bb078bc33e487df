package prometheus

import (
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"rpclab/internal/report/digest"
)

// Bounds on a page, whatever the result holds.
const (
	maxSubjects = 200  // each has a histogram
	maxSeries   = 5000 // of one name
	maxStatuses = 20   // of one subject; the rest count as otherStatus
	maxLabel    = 200  // characters
)

const otherStatus = "(other)"

// family is a metric's name, without the prefix, and its meaning.
type family struct{ name, help string }

// labels are names and values in turn. A label with no value is left out, as Prometheus would.
type labels []string

func (l labels) with(more ...string) labels { return append(l[:len(l):len(l)], more...) }

// page collects series by family, in the order in which the families first appear.
type page struct {
	families []*dto.MetricFamily
	byName   map[string]*dto.MetricFamily
	seen     map[string]bool
	omitted  int
}

// add adds a counter, if the name ends as a counter's must, or else a gauge.
func (p *page) add(f family, l labels, value float64) {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
	case strings.HasSuffix(f.name, "_total"):
		p.put(f, dto.MetricType_COUNTER, l, &dto.Metric{Counter: &dto.Counter{Value: &value}})
	default:
		p.put(f, dto.MetricType_GAUGE, l, &dto.Metric{Gauge: &dto.Gauge{Value: &value}})
	}
}

// optional adds a value that may not have been measured.
func (p *page) optional(f family, l labels, value *float64) {
	if value != nil {
		p.add(f, l, *value)
	}
}

// positive adds a value that is 0 where it was not measured.
func (p *page) positive(f family, l labels, value float64) {
	if value > 0 {
		p.add(f, l, value)
	}
}

func (p *page) flag(f family, l labels, set bool) {
	if set {
		p.add(f, l, 1)
	} else {
		p.add(f, l, 0)
	}
}

// put keeps only the first of two series with the same labels, as a repeat makes a collector refuse the whole page.
func (p *page) put(f family, kind dto.MetricType, l labels, m *dto.Metric) {
	if p.byName == nil {
		p.byName = map[string]*dto.MetricFamily{}
		p.seen = map[string]bool{}
	}
	into := p.byName[f.name]
	if into == nil {
		into = &dto.MetricFamily{Name: new("rpclab_" + f.name), Help: &f.help, Type: &kind}
		p.byName[f.name] = into
		p.families = append(p.families, into)
	}
	if len(into.Metric) == maxSeries {
		p.omitted++
		return
	}
	identity := f.name
	for i := 0; i < len(l); i += 2 {
		if value := labelValue(l[i+1]); value != "" {
			m.Label = append(m.Label, &dto.LabelPair{Name: &l[i], Value: &value})
			identity += "\x00" + l[i] + "\x00" + value
		}
	}
	if !p.seen[identity] {
		p.seen[identity] = true
		into.Metric = append(into.Metric, m)
	}
}

// labelValue makes text short, printable and valid UTF-8. Text that had to change ends in a hash of
// what it was, so that two names never become one.
func labelValue(text string) string {
	clean := []rune(digest.Clean(text))
	if len(clean) <= maxLabel && string(clean) == text {
		return text
	}
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%s~%08x", string(clean[:min(len(clean), maxLabel-9)]), hash.Sum32())
}

func (p *page) write(w io.Writer) error {
	for _, f := range p.families {
		if _, err := expfmt.MetricFamilyToText(w, f); err != nil {
			return err
		}
	}
	return nil
}
