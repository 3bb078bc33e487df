package host

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/spell"
	"rpclab/internal/base/units"
)

// Requirement is one thing that a scenario demands of the machine. [ParseRequirement] makes it.
type Requirement struct {
	Name  string
	Value string // as it was written
	want  float64
}

// requirable are the checks that have a requirement, and the system, which the doctor need not tell.
var requirable = slices.Concat(
	[]check{{name: "os", anywhere: true, read: readOS, choices: []string{linux, "darwin", "windows"}, advice: useOther}},
	slices.DeleteFunc(slices.Clone(checks), func(c check) bool { return c.parse == nil && c.choices == nil }),
)

func readOS(_ context.Context, m *machine) (reading, error) { return reading{value: m.os}, nil }

// RequirementNames lists what can be required, in alphabetical order.
func RequirementNames() (names []string) {
	for _, c := range requirable {
		names = append(names, c.requirement())
	}
	slices.Sort(names)
	return names
}

// ParseRequirement reads one entry of a scenario's require. It does not look at the machine. An
// error about the value leaves it to the caller to say whose it is.
func ParseRequirement(name, value string) (Requirement, error) {
	i := slices.IndexFunc(requirable, func(c check) bool { return c.requirement() == name })
	if i < 0 {
		return Requirement{}, fmt.Errorf("unknown requirement %.40q%s", name, spell.Hint(name, RequirementNames()))
	}
	c := &requirable[i]
	r := Requirement{Name: name, Value: strings.TrimSpace(value)}
	var err error
	switch {
	case len(r.Value) > longestValue:
		err = fmt.Errorf("shorter than %d characters", longestValue+1)
	case c.parse != nil:
		r.want, err = c.parse(r.Value)
	case !slices.Contains(c.choices, r.Value):
		err = errors.New("one of " + strings.Join(c.choices, ", "))
	}
	if err != nil {
		return Requirement{}, fmt.Errorf("%.40q is not %w", value, err)
	}
	return r, nil
}

const longestValue = 40

func parseCount(text string) (float64, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("a whole number from 0 to %s", humanize.Comma(math.MaxInt32))
	}
	return float64(n), nil
}

func parseCores(text string) (float64, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && !math.IsInf(n, 0) {
		return n, nil
	}
	return 0, errors.New("a number of cores, such as 1.5")
}

// thousands is a comma that cannot be a decimal one.
var thousands = lazy.Regexp(`,(\d{3})`)

// parseSize wants a unit, since "memory: 8" would be met by any machine.
func parseSize(text string) (float64, error) {
	if n, ok := units.ParseSize(thousands().ReplaceAllString(text, "$1")); ok && strings.TrimLeft(text, "0123456789.,") != "" {
		return float64(n), nil
	}
	return 0, errors.New("a size with its unit, such as 8GB or 4MiB")
}

func parseShare(text string) (float64, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	if n, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && isPercent && n >= 0 && n <= 100 {
		return n / 100, nil
	}
	return 0, errors.New("a percentage from 0% to 100%")
}

func parseTime(text string) (float64, error) {
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d.Seconds(), nil
	}
	return 0, errors.New("a time with its unit, such as 200us")
}

// Require checks only what is demanded, and names every requirement that is unmet or cannot be checked.
// Load and steal take a second each. Call it before servers start and before rpclab is pinned.
func Require(ctx context.Context, requirements []Requirement) error {
	m := thisMachine()
	m.window = time.Second // a refusal deserves a finer count than the doctor's
	return m.require(ctx, requirements)
}

func (m *machine) require(ctx context.Context, requirements []Requirement) error {
	var unmet []string
	for _, c := range requirable {
		for _, r := range requirements {
			if r.Name != c.requirement() {
				continue
			}
			found, err := c.run(ctx, m)
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err != nil:
				unmet = append(unmet, fmt.Sprintf("%s: %s cannot be checked here (%v); drop it, or %s", r.Name, r.Value, err, useOther))
			case !r.metBy(found):
				unmet = append(unmet, fmt.Sprintf("%s: %s is required, but found %s; %s", r.Name, r.Value, found.value, r.remedy(found, c)))
			}
		}
	}
	if len(unmet) > 0 {
		return errors.New("this machine does not meet the scenario's requirements:\n  " + strings.Join(unmet, "\n  "))
	}
	return nil
}

func (r Requirement) metBy(found reading) bool {
	switch {
	case found.number == nil:
		return found.value == r.Value
	case strings.HasPrefix(r.Name, "max-"):
		return *found.number <= r.want+1e-9 // a share that is exactly the bound may have been rounded up
	}
	return *found.number >= r.want
}

func (r Requirement) remedy(found reading, c check) string {
	command := ""
	if r.Name == "governor" {
		command = setGovernor(r.Value)
	} else if found.reach != nil {
		command = found.reach(r.want)
	}
	if command == "" {
		return c.advice
	}
	return "run: " + command
}
