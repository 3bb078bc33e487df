// Package cost prices a result: what each variant would cost to run at a rate.
package cost

import "rpclab/internal/result"

// Price prices a result, in place of any prices that it had.
func Price(r *result.Result, p result.Pricing) error {
	r.Pricing, r.Costs = &p, nil
	return nil
}
