package ghz

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

const longestBar = 40

// Write writes the report in the format that was asked for. Scripts parse these, so even their
// empty lines and trailing spaces are ghz's.
func (r *Report) Write(w io.Writer) error {
	switch r.format {
	case "json", "pretty":
		encoder := json.NewEncoder(w)
		if r.format == "pretty" {
			encoder.SetIndent("", "  ")
		}
		return encoder.Encode(r)
	case "csv":
		return r.writeCSV(w)
	}
	_, err := io.WriteString(w, r.summary())
	return err
}

func (r *Report) writeCSV(w io.Writer) error {
	rows := csv.NewWriter(w) // it keeps the first error
	_ = rows.Write(nil)
	_ = rows.Write([]string{"duration (ms)", "status", "error"})
	for _, d := range r.Details {
		_ = rows.Write([]string{strconv.FormatFloat(d.Latency.Seconds()*1e3, 'f', 2, 64), d.Status, d.Error})
	}
	rows.Flush()
	return rows.Error()
}

func (r *Report) summary() string {
	var page strings.Builder
	page.WriteString("\nSummary:\n")
	if r.Name != "" {
		fmt.Fprintf(&page, "  Name:\t\t%s\n", digest.Clean(r.Name))
	}
	fmt.Fprintf(&page, "  Count:\t%d\n  Total:\t%s\n  Slowest:\t%s\n  Fastest:\t%s\n  Average:\t%s\n  Requests/sec:\t%.2f\n",
		r.Count, withUnit(r.Total), withUnit(r.Slowest), withUnit(r.Fastest), withUnit(r.Average), r.RPS)

	page.WriteString("\nResponse time histogram:\n")
	var maximum int64
	for _, b := range r.Histogram {
		maximum = max(maximum, b.Count)
	}
	table := tabwriter.NewWriter(&page, 0, 0, 1, ' ', 0)
	for _, b := range r.Histogram {
		fmt.Fprintf(table, "  %.3f\t[%d]\t|%s\n", b.Mark*1e3, b.Count, strings.Repeat("∎", int((b.Count*longestBar+maximum/2)/maximum)))
	}
	table.Flush()

	page.WriteString("\nLatency distribution:\n")
	for _, p := range r.Percentiles {
		fmt.Fprintf(&page, "  %d %% in %s \n", p.Percentage, withUnit(p.Latency))
	}

	page.WriteString("\nStatus code distribution:\n")
	table = tabwriter.NewWriter(&page, 0, 0, 3, ' ', 0)
	for _, status := range result.CommonestFirst(r.Statuses) {
		fmt.Fprintf(table, "  [%s]\t%d responses\t\n", status, r.Statuses[status])
	}
	table.Flush()

	page.WriteString("\n")
	if len(r.Errors) > 0 {
		page.WriteString("Error distribution:\n")
	}
	for _, text := range result.CommonestFirst(r.Errors) {
		fmt.Fprintf(table, "  [%d]\t%s\t\n", r.Errors[text], text)
	}
	table.Flush()
	return page.String() + "\n"
}

func withUnit(d time.Duration) string {
	switch {
	case d < 10*time.Microsecond:
		return fmt.Sprintf("%d ns", d)
	case d < time.Second:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
