package threshold

import "rpclab/internal/metric"

// These go once their users have moved to package metric.
var ParseFigure = metric.Parse
