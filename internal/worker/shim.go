package worker

import "ridgeline/internal/suite"

// LeftOut is suite.LeftOut.
var LeftOut = suite.LeftOut
