package terminal

import (
	"rpclab/internal/report/digest"
	"rpclab/internal/result"
)

func copies(t *result.Trial) []string {
	if t.Proxy == nil || t.Proxy.Copies == nil {
		return nil
	}
	return noted(digest.Copies(t))
}
