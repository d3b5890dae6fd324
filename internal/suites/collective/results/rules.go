package results

import "ridgeline/internal/judge"

// Rules judge the records.
var Rules = judge.Suite{Suite: Suite}
