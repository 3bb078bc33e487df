package load_test

import (
	"reflect"
	"testing"
	"time"

	"rpclab/internal/keys"
	"rpclab/internal/protocol/http"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/load"
)

func TestTheDefaultsAreTheCommands(t *testing.T) {
	const url = "http://ada:hunter2@127.0.0.1:1/a b/{{randomInt 1 9}}?q=1"
	for name, c := range map[string]struct {
		config load.Config
		flags  []keys.Entry
	}{
		"nothing":         {},
		"a rate":          {load.Config{Rate: 10}, []keys.Entry{keys.Flag("rate", "10")}},
		"a count":         {load.Config{Requests: 10}, []keys.Entry{keys.Flag("requests", "10")}},
		"a short timeout": {load.Config{Timeout: time.Second}, []keys.Entry{keys.Flag("timeout", "1s")}},
	} {
		s, err := scenario.New(scenario.Input{Targets: []string{url}, Flags: c.flags, Protocols: spec.Protocols{http.Driver.Protocol}})
		if err != nil {
			t.Fatal(err)
		}
		c.config.Client = get(url)
		plan, err := load.Plan(&c.config)
		if err != nil {
			t.Fatal(err)
		}
		want := s.Targets[0]
		want.Groups[0].Schemas = spec.Schemas{} // one group has none to share with
		if got := plan.Groups[0].Group; !reflect.DeepEqual(got, want.Groups[0]) || plan.Warmup != want.Warmup {
			t.Errorf("with %s:\n got %+v\nwant %+v", name, got, want.Groups[0])
		}
		if !reflect.DeepEqual(plan.Secrets, want.Secrets) {
			t.Errorf("with %s, the secrets are %v, want %v", name, plan.Secrets, want.Secrets)
		}
	}
}
