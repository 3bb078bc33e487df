package digest

import (
	"fmt"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

func curves(all []result.Curve) Section {
	if len(all) == 0 {
		return Section{}
	}
	limited := func(p *result.CurvePoint) bool { return p != nil && p.GeneratorLimited }
	notes := clauses{"The knee is the point with the most throughput per unit of median latency. " +
		"Saturation is the first point past which throughput no longer grows."}
	notes.add(slices.ContainsFunc(all, func(c result.Curve) bool { return limited(c.Knee) || limited(c.Saturation) }),
		"At a point marked %s the generator was the limit, so the server's own may lie further on.", AtLeast)
	return Section{Title: string(Curves), Facts: slices.Concat(Map(all, curveFacts)...), Notes: notes}
}

func curveFacts(c result.Curve) []Fact {
	at := func(p *result.CurvePoint, whyNot string) string {
		if p == nil {
			return "not shown: " + whyNot
		}
		level := Level(p.Level) + " in flight"
		if c.Key == "rate" {
			level = Level(p.Level) + " req/s offered"
		}
		return fmt.Sprintf("at %s: %s, p50 %s, p99 %s",
			level, RPS.of(p.RPS).bounded(AtLeast, p.GeneratorLimited), Milliseconds.positive(p.P50MS), Milliseconds.positive(p.P99MS))
	}
	var jump, extra clauses
	jump.add(c.P50Jump != nil, "from knee to saturation, p50 grows %s and p99 %s", Ratio.optional(c.P50Jump), Ratio.optional(c.P99Jump))
	extra.value("%s of server CPU", Seconds.optional(c.CoresPerRPS))
	extra.value("%s of memory while in flight", Bytes.optional(c.BytesPerInFlight))
	return nonEmptyFacts(
		fact("Load curve", VariantName(c.Target, c.Settings)),
		fact("knee", at(c.Knee, c.KneeNote)).nested(),
		fact("saturation", at(c.Saturation, c.SaturationNote)).nested(),
		fact("jump", jump...).nested(),
		fact("extra request", units.List(extra)).nested(),
	)
}
