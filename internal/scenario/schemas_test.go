package scenario

import "testing"

func TestSchemasAreCompiledAgainAfterACommand(t *testing.T) {
	for keys, shared := range map[string]bool{"": true, "before-trial: make protos": false} {
		s := fromYAML(t, "url: grpc://localhost:1/a.B/C\n"+keys)
		target, err := s.Resolve(0, madeUpPorts())
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "shared, with "+keys, target.Groups[0].Schemas.FromFiles == s.Targets[0].Groups[0].Schemas.FromFiles, shared)
	}
}
