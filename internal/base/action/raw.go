package action

import "rpclab/internal/base/lazy"

var leadingRaw = lazy.Regexp(`^\{\{-?\s*raw\b|^\{\{[^}]*\|\s*raw\s*-?\}\}`)

// BeginsRaw reports whether a template begins with a value that is not escaped.
func BeginsRaw(text string) bool { return leadingRaw().MatchString(text) }
