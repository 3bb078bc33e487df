package lab

import (
	"context"
	"slices"
	"strconv"

	"rpclab/internal/deploy/process"
	"rpclab/internal/scenario"
)

// configureRelay gives each address of the target a port of the relay's, so that the load is spread over them as without it.
func (t *trial) configureRelay(ctx context.Context, p *scenario.Process) error {
	fronts := map[string]string{} // by the server's address
	for i := range t.target.Groups {
		g := &t.target.Groups[i]
		route, err := t.route(ctx, g)
		if err != nil {
			return err
		}
		g.Addresses = nil
		for _, server := range route.Servers {
			if fronts[server.Address] == "" {
				port, err := process.FreePort()
				if err != nil {
					return err
				}
				fronts[server.Address] = "127.0.0.1:" + strconv.Itoa(port)
				p.Start.Args = append(slices.Clip(p.Start.Args), fronts[server.Address]+"="+server.Address)
			}
			g.Addresses = append(g.Addresses, fronts[server.Address])
		}
	}
	return nil
}
