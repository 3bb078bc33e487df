package terminal

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// rounded rounds to three significant digits.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return x
}

// figure writes three significant digits: 0.0123, 1.20, 61,200.
func figure(x float64) string {
	if x = rounded(x); x >= 100 || x <= 0 {
		return humanize.Commaf(x)
	}
	return strings.TrimSuffix(fmt.Sprintf("%#.3g", x), ".")
}

// scaled writes x with the first of the units, each 1,000 times the last, that keeps it under 1,000.
func scaled(x float64, number func(float64) string, units ...string) string {
	for len(units) > 1 && x >= 1000 {
		x, units = x/1000, units[1:]
	}
	return number(x) + " " + units[0]
}

func duration(d time.Duration) string { return seconds(d.Seconds()) }

func milliseconds(ms float64) string { return seconds(ms / 1000) }

func seconds(s float64) string { return scaled(rounded(s*1e9), figure, "ns", "µs", "ms", "s") }

// setting writes a time that was chosen and not measured, so in full and without trailing zeros.
func setting(s float64) string {
	return scaled(math.Round(s*1e9), humanize.Commaf, "ns", "µs", "ms", "s")
}

// size writes bytes in decimal units: a KB is 1,000.
func size(bytes float64) string {
	if bytes < 999.5 {
		return fmt.Sprintf("%.0f B", bytes)
	}
	return scaled(rounded(bytes), figure, "B", "KB", "MB", "GB", "TB")
}

func count(n int64) string { return humanize.Comma(n) }

// counted writes a count with its noun: "1 call", "2,000 calls".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(int64(n)) + " " + noun
}

// percent writes a share from 0 to 1. Only none is 0% and only all is 100%.
func percent(share float64) string {
	switch p := 100 * share; {
	case share == 0 || share == 1:
		return fmt.Sprintf("%.0f%%", p)
	case p < 0.01:
		return "<0.01%"
	case p > 99.99 && p < 100:
		return ">99.99%"
	case p < 10 || p > 99:
		return fmt.Sprintf("%.2f%%", p)
	default:
		return fmt.Sprintf("%.1f%%", p)
	}
}

func share(part, whole int64) string {
	if whole == 0 {
		return absent
	}
	return percent(float64(part) / float64(whole))
}

// cores writes rising core numbers as Linux does: "cores 0-3,6".
func cores(cpus []int) string {
	var runs []string
	for first := 0; first < len(cpus); {
		last := first
		for last+1 < len(cpus) && cpus[last+1] == cpus[last]+1 {
			last++
		}
		run := strconv.Itoa(cpus[first])
		if last > first {
			run += "-" + strconv.Itoa(cpus[last])
		}
		runs, first = append(runs, run), last+1
	}
	if len(cpus) == 1 {
		return "core " + runs[0]
	}
	return "cores " + strings.Join(runs, ",")
}
