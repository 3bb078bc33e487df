package spec

// Schema is going.
type Schema struct{}
