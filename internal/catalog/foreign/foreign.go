// Package foreign is about to go.
package foreign

// ReadySign is catalog.ReadySign.
const ReadySign = "listening"
