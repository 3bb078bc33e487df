package cost

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/lazy"
	"rpclab/result"
)

// maxPrice is far above any real one, and keeps every product finite.
const maxPrice = 1e12

// spellings are the names that people give the prices that are not items.
var spellings = map[string]string{
	cpu: cpu, "vcpu": cpu, "core": cpu, "cores": cpu, compute: cpu,
	memory: memory, "mem": memory, "ram": memory,
	egress: egress, network: egress, "net": egress, "bandwidth": egress,
	instance: instance, "machine": instance,
}

// The sizes of units: in hours, in gigabytes, and in counts.
var (
	times = map[string]float64{
		"s": 1.0 / 3600, "sec": 1.0 / 3600, "second": 1.0 / 3600,
		"min": 1.0 / 60, "minute": 1.0 / 60,
		"h": 1, "hr": 1, "hour": 1,
		"d": 24, "day": 24,
		"mo": hoursAMonth, "month": hoursAMonth,
		"y": 12 * hoursAMonth, "yr": 12 * hoursAMonth, "year": 12 * hoursAMonth,
	}
	sizes = map[string]float64{
		"mb": 1e-3, "gb": 1, "tb": 1e3,
		"mib": 1 << 20 / gigabyte, "gib": 1 << 30 / gigabyte, "tib": 1 << 40 / gigabyte,
	}
	counts = map[string]float64{"": 1, "each": 1, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9}
)

const currency = `(\p{Sc}|usd|eur|gbp)?`

var (
	amount = lazy.Regexp(`^` + currency + `\s*((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*` + currency + `(?:\s*(?:/|per\s)\s*(.*))?$`)
	// between parts the words of a unit, as in GB/h, GB-month and "GB per hour".
	between    = lazy.Regexp(`\s+per\s+|[\s/*·-]+`)
	sizeThenH  = lazy.Regexp(`^([mgt]i?b)(h)$`)
	countOf    = lazy.Regexp(`^(\d*)\s*([a-z]*)$`)
	currencyOf = map[string]string{"usd": "$", "eur": "€", "gbp": "£"}
)

// Tariff gathers prices as they are typed. Its zero value has none, and a copy is independent.
type Tariff struct {
	prices   map[string]float64 // for a core and a GB an hour, for a GB sent, and for one count
	currency string
}

// Canonical returns the name under which a price is kept. Only a counter's has a letter case.
func Canonical(name string) string {
	name = strings.TrimSpace(name)
	return cmp.Or(spellings[strings.ToLower(name)], name)
}

// IsItem reports whether a name is a counter's.
func IsItem(name string) bool { return spellings[strings.ToLower(strings.TrimSpace(name))] == "" }

// With returns the tariff with one more price, such as "memory" at "$3.65/GiB/month".
func (t Tariff) With(name, text string) (Tariff, error) {
	name = Canonical(name)
	match := amount().FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return t, fmt.Errorf("%.80s: %.40q is not an amount from 0 up and its unit, such as %s", name, text, example(name))
	}
	price, _ := strconv.ParseFloat(match[2], 64)
	per, err := unitOf(name, match[4])
	sign := cmp.Or(match[1], match[3])
	sign = cmp.Or(currencyOf[sign], sign)
	switch {
	case sign == "¢":
		err = errors.New("write cents as a fraction")
	case sign != "" && t.currency != "" && sign != t.currency:
		err = fmt.Errorf("it is in %s and another price is in %s; give all in one currency", sign, t.currency)
	case price > maxPrice:
		err = errors.New("it is past the limit of a trillion")
	case price == 0: // which is the same in any unit
		per = 1
		err = nil
	}
	if err != nil {
		return t, fmt.Errorf("%.80s=%.40s: %w; write it as in %s", name, text, err, example(name))
	}
	prices := map[string]float64{}
	maps.Copy(prices, t.prices)
	prices[name] = price / per
	return Tariff{prices, cmp.Or(sign, t.currency)}, nil
}

func example(name string) string {
	examples := map[string]string{
		cpu: "0.04/h or 29/month", memory: "0.005/GB/h or 3.65/GiB/month", egress: "0.01/GB", instance: "2.50/h or 1800/month",
	}
	return cmp.Or(examples[name], "0.40/M, 0.005/1000 or 0.02/1 for a counter; the other prices are cpu, memory, egress and instance")
}

// unitOf returns how many of the stored unit the typed one holds.
func unitOf(name, text string) (float64, error) {
	if text == "" {
		return 0, errors.New("it does not say what it is the price of")
	}
	if match := countOf().FindStringSubmatch(strings.ReplaceAll(text, "_", "")); match != nil && IsItem(name) && counts[match[2]] > 0 {
		if n, _ := strconv.ParseFloat(cmp.Or(match[1], "1"), 64); n >= 1 && n <= maxPrice {
			return n * counts[match[2]], nil
		}
	}
	var hours, gigabytes float64
	for _, word := range between().Split(sizeThenH().ReplaceAllString(text, "$1/$2"), -1) {
		switch time := cmp.Or(times[word], times[strings.TrimSuffix(word, "s")]); {
		case word == "m":
			return 0, errors.New("m could be a minute or a month")
		case time > 0 && hours == 0 && word != "ds" && word != "ss":
			hours = time
		case sizes[word] > 0 && gigabytes == 0:
			gigabytes = sizes[word]
		case name != cpu || spellings[word] != cpu:
			return 0, fmt.Errorf("%.20q is not a unit that it can have", word)
		}
	}
	item := ItemNamed(name).Selector
	switch timed, sized := hours > 0, gigabytes > 0; {
	case (name == cpu || name == instance) && timed && !sized:
		return hours, nil
	case name == memory && timed && sized:
		return hours * gigabytes, nil
	case name == egress && sized && !timed:
		return gigabytes, nil
	case IsItem(name) && sized && !timed && strings.Contains(item, "bytes"):
		return gigabytes * gigabyte, nil
	case IsItem(name) && timed && !sized && strings.Contains(item, "_seconds"):
		return hours * 3600, nil
	}
	return 0, errors.New(cmp.Or(map[string]string{
		cpu: "a core is priced by time", memory: "memory is priced by size and time together", egress: "egress is priced by size alone",
		instance: "an instance is priced by time",
	}[name], "a counter is priced by count, unless its name says that it counts bytes or seconds"))
}

// Pricing returns the prices, with examples for those that were not given.
func (t Tariff) Pricing() result.Pricing {
	p := Examples()
	for name, price := range t.prices {
		if name == instance {
			p.InstancePerHour = &price
			continue
		}
		if !IsItem(name) {
			*priceOf(&p, name) = price
			p.Examples = slices.DeleteFunc(p.Examples, func(example string) bool { return example == name })
			continue
		}
		if p.Items == nil {
			p.Items = map[string]float64{}
		}
		p.Items[name] = price
	}
	return p
}
