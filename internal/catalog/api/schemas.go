package api

import _ "embed" // for the schemas

//go:generate thrift --gen json -out . stack.thrift

// The service in each schema language.
var (
	//go:embed stack.proto
	Proto []byte
	//go:embed schema.graphql
	GraphQL []byte
	// Thrift is the compiler's JSON dump of stack.thrift, so that a client needs no compiler.
	//go:embed stack.json
	Thrift []byte
)
