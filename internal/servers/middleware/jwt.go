package middleware

import (
	"context"
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"rpclab/internal/catalog/api"
)

// tokenLayer verifies the signature, audience and expiry of each call's token. It remembers none.
func tokenLayer() layer {
	public := &api.TokenKey().PublicKey
	parser := jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodES256.Alg()}),
		jwt.WithAudience(api.TokenAudience), jwt.WithExpirationRequired())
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
