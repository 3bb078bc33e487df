package scenario

import "rpclab/internal/spec"

// shareSchemas has all groups and trials compile each schema once between them.
func (s *Scenario) shareSchemas() error {
	for _, t := range s.Targets {
		t.setSchemas(spec.Schemas{FromFiles: s.schemas})
	}
	return nil
}

// schemasOf returns those for one deployment of a target.
func (s *Scenario) schemasOf(t *Target) spec.Schemas {
	schemas := spec.Schemas{FromFiles: s.schemas, FromServers: new(spec.SchemaCache)}
	if t.Build.Args != nil || t.BeforeTrial.Args != nil { // which may write the files
		schemas.FromFiles = new(spec.SchemaCache)
	}
	return schemas
}

func (t *Target) setSchemas(schemas spec.Schemas) {
	for _, g := range t.groups() {
		g.Schemas = schemas
	}
}
