package threshold

import "rpclab/internal/metric"

// These go once their users have moved to package metric.
type (
	Figure  = metric.Ref
	Subject = metric.Subject
)

var ParseFigure = metric.Parse
