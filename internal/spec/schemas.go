package spec

import "sync"

// Schemas lets groups share those that they load. Either cache may be nil.
type Schemas struct {
	// FromFiles lasts for as long as no command of the scenario may have changed the files.
	FromFiles *SchemaCache
	// FromServers lasts for one deployment of a target.
	FromServers *SchemaCache
}

// A SchemaCache holds schemas under keys that their protocols choose. It is safe for concurrent use. A nil one keeps nothing.
type SchemaCache struct{ schemas sync.Map }

// Get returns a schema, or nil.
func (c *SchemaCache) Get(key string) (schema any) {
	if c != nil {
		schema, _ = c.schemas.Load(key)
	}
	return schema
}

// Put keeps a schema.
func (c *SchemaCache) Put(key string, schema any) {
	if c != nil {
		c.schemas.Store(key, schema)
	}
}
