package shard

import (
	"context"
	"fmt"
	"time"

	"rpclab/internal/generate"
	"rpclab/result"
)

// local is one of a worker's generators.
type local struct {
	generate.Local
	remote bool
	groups int
	at     time.Time // when its latest window was to begin
}

// obey takes the end of ctx for a stop, which is no failure.
func (g *local) obey(ctx context.Context, o *order, send func(any)) (a answer, err error) {
	switch o.Method {
	case connect:
		err = g.Connect(ctx)
	case hold:
		var progress func(generate.Progress)
		if o.Watched {
			progress = func(p generate.Progress) { send(update{Progress: p}) }
		}
		err = g.Hold(ctx, o.From, progress)
		if ctx.Err() != nil {
			err = nil
		}
	case standing:
		a.Standing, err = g.Standing(ctx)
	case offer:
		a.Summary, err = g.offer(ctx, o, send)
		if ctx.Err() != nil && err == nil { // a signal may be ending the process, and then no other order comes
			a.Measurement, err = g.record(ctx)
		}
	case record:
		a.Measurement, err = g.record(ctx)
	case closeUp:
		g.Close()
	default:
		err = errOutOfTurn
	}
	return a, err
}

func (g *local) offer(ctx context.Context, o *order, send func(any)) (*generate.Summary, error) {
	w := o.Window
	if w == nil || w.Loads != nil && len(w.Loads) != g.groups {
		return nil, errOutOfTurn
	}
	g.at = w.Start.At
	if stopped := w.Start.Await(ctx, 0, "start") != nil; stopped {
		return nil, nil
	}
	if late := time.Since(g.at); !g.at.IsZero() && late > generate.MaxSkew {
		return nil, fmt.Errorf("its order came %v late, past the limit of %v, so it sent no load",
			late.Round(time.Millisecond), generate.MaxSkew)
	}
	if o.Watched {
		var totals generate.Totals
		w.Began = func(t generate.Totals) { totals = t }
		w.Progress = func(p generate.Progress) {
			u := update{Progress: p}
			u.Requests, u.Latency = totals()
			send(u)
		}
	}
	if w.PartialEvery > 0 {
		w.Partial = func(m *generate.Measurement) { send(update{Partial: g.withSkew(m)}) }
	}
	return g.Offer(ctx, *w)
}

func (g *local) record(ctx context.Context) (*generate.Measurement, error) {
	m, err := g.Record(ctx)
	return g.withSkew(m), err
}

func (g *local) withSkew(m *generate.Measurement) *generate.Measurement {
	if m != nil {
		m.Shard.StartSkewMS = new(result.InMilliseconds(m.Trial.StartedAt.Sub(g.at)))
	}
	return m
}
