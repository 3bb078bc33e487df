package wire

import "strconv"

// PseudoStatus returns the code in a pseudo-field of an HTTP/2 or HTTP/3 response, or 0 if the field is not allowed there.
func PseudoStatus(name, value string) int {
	code, _ := strconv.Atoi(value)
	if name != ":status" || len(value) != 3 || code < 100 || code == 101 { // neither has an upgrade
		return 0
	}
	return code
}

// AllowedField applies the rules that HTTP/2 and HTTP/3 share to a response's regular field (RFC 9113, sections 8.2.1 and 8.2.2).
// It lets a value have a space at either end, as gRPC's own clients do, since a status message often has one.
func AllowedField(name, value string) bool {
	for _, c := range []byte(name) {
		if c <= ' ' || c > '~' || c == ':' || 'A' <= c && c <= 'Z' {
			return false
		}
	}
	for _, c := range []byte(value) {
		if c == 0 || c == '\r' || c == '\n' {
			return false
		}
	}
	switch name {
	case "", "connection", "proxy-connection", "keep-alive", "transfer-encoding", "upgrade":
		return false
	}
	return true
}
