// Package remedy names what a user can change to mend a fault, in the terms of the interface that they use:
// rpclab's flags, ghz's flags, or the fields of the Go API.
package remedy

import "cmp"

// Setting is something to change. Its value is how rpclab's own commands spell it.
type Setting string

// The settings that advice names, and that another interface spells differently.
const (
	Address       Setting = "--address"
	CACert        Setting = "--cacert"
	ClientCert    Setting = "--cert and --key"
	Connections   Setting = "--connections"
	ImportPath    Setting = "-I"
	MaxInFlight   Setting = "--max-in-flight"
	ReflectHeader Setting = "-H"
	ServerName    Setting = "--server-name"
	SkipVerify    Setting = "--skip-verify"

	// These two are whole clauses, for an interface in which the URL's scheme does not switch TLS.
	UseTLS       Setting = "use the scheme with TLS"
	UseClearText Setting = "use the scheme without TLS"
)

// Wording has another interface's words. The nil value is rpclab's own.
type Wording map[Setting]string

// Of returns what the interface calls a setting.
func (w Wording) Of(s Setting) string { return cmp.Or(w[s], string(s)) }

// Has reports whether the interface has the setting. One that it lacks is there with no words.
func (w Wording) Has(s Setting) bool {
	words, differs := w[s]
	return !differs || words != ""
}
