package verdict

import "rpclab/internal/metric"

// Headline goes once its users have moved to package metric.
func Headline(name string) (string, int) {
	m, _ := metric.Parse(name)
	return m.Title(), m.Rank()
}
