package api

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
)

// TokenAudience is the audience of the token that the setting jwt asks for.
const TokenAudience = "rpclab-stack"

// TokenKey is the same in every rpclab, so that a generator can sign what any stack accepts. The check
// is there for its cost, and keeps nobody out.
func TokenKey() *ecdsa.PrivateKey {
	scalar := sha256.Sum256([]byte(TokenAudience))
	key, _ := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:]) // this one is in the curve's range
	return key
}
