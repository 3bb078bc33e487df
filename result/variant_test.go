package result

import (
	"fmt"
	"testing"
)

func TestPairs(t *testing.T) {
	x, y := Axis{"x", []string{"2", "1"}}, Axis{"y", []string{"p", "q"}}
	for want, got := range map[string][][2]Variant{
		"[[a b] [c d]]":                 Pairs([]string{"a", "b", "c", "d", "e"}, Baselines{"c": "c", "d": "c", "e": "left out"}, nil),
		"[]":                            Pairs([]string{"a"}, nil, nil),
		"[[b a] [b c]]":                 Pairs([]string{"b", "a", "c"}, nil, nil),
		"[[a x=2 b x=2] [a x=1 b x=1]]": Pairs([]string{"a", "b"}, nil, []Axis{x}),
		"[[a x=2 y=p a x=2 y=q] [a x=2 y=p a x=1 y=p] [a x=2 y=p a x=1 y=q]]": Pairs([]string{"a"}, nil, []Axis{x, y}),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestWholeHasOnlyAVariantsFinishedTrials(t *testing.T) {
	at := func(x string) map[string]string { return map[string]string{"x": x, "call": "echo"} }
	r := &Result{Sweep: []Axis{{"x", []string{"1", "2"}}}, Trials: []Trial{
		{Target: "a", Settings: at("1"), Role: RoleRun},
		{Target: "a", Settings: at("2"), Role: RoleRun},
		{Target: "b", Settings: at("1"), Role: RoleRun},
		{Target: "a", Settings: at("1"), Role: RoleSearch},
		{Target: "a", Settings: at("1"), Role: RoleRun, Interrupted: true},
	}}
	if got := r.Whole(r.VariantOf(&r.Trials[0]), Compared...); len(got) != 1 || got[0] != &r.Trials[0] {
		t.Errorf("got %d trials", len(got))
	}
	if got := fmt.Sprint(r.Variants()); got != "[a x=1 b x=1 a x=2 b x=2]" {
		t.Errorf("got %s", got)
	}
}
