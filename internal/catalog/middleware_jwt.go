package catalog

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

const (
	settingJWT    = "jwt"
	tokenAudience = "rpclab-stack"
)

// tokenKey is the same in every rpclab, so that a generator can sign what any stack accepts. The check
// is there for its cost, and keeps nobody out.
func tokenKey() *ecdsa.PrivateKey {
	scalar := sha256.Sum256([]byte(tokenAudience))
	key, _ := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:]) // this one is in the curve's range
	return key
}

// Authorized returns the request with the token that a stack with those settings asks for, if any.
func (r Request) Authorized(settings map[string]string) (Request, error) {
	if settings[settingJWT] != "true" {
		return r, nil
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.RegisteredClaims{
		Subject: "generator", Audience: jwt.ClaimStrings{tokenAudience}, ExpiresAt: jwt.NewNumericDate(time.Now().AddDate(1, 0, 0)),
	}).SignedString(tokenKey())
	if err != nil {
		return r, fmt.Errorf("signing a token: %w", err)
	}
	r.Header = append([]string{"Authorization: Bearer " + token}, r.Header...)
	return r, nil
}

// tokenLayer verifies the signature, audience and expiry of each call's token. It remembers none.
func tokenLayer() layer {
	public := &tokenKey().PublicKey
	parser := jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodES256.Alg()}), jwt.WithAudience(tokenAudience), jwt.WithExpirationRequired())
	verify := func(authorization []string) *denial {
		reason := "the call needs one bearer token"
		if len(authorization) == 1 {
			if scheme, token, _ := strings.Cut(authorization[0], " "); strings.EqualFold(scheme, "Bearer") {
				_, err := parser.ParseWithClaims(token, new(jwt.RegisteredClaims), func(*jwt.Token) (any, error) { return public, nil })
				if err == nil {
					return nil
				}
				reason = err.Error()
			}
		}
		return &denial{http.StatusUnauthorized, codes.Unauthenticated, reason}
	}
	return newLayer(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if denied := verify(r.Header["Authorization"]); denied != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			denied.write(w)
			return
		}
		next.ServeHTTP(w, r)
	}, func(ctx context.Context, _ string, next func() error) error {
		if denied := verify(metadata.ValueFromIncomingContext(ctx, "authorization")); denied != nil {
			return denied.grpcError()
		}
		return next()
	})
}
