package pb

import _ "embed" // for Source

// Source is stack.proto, for the stacks in other languages.
//
//go:embed stack.proto
var Source []byte
