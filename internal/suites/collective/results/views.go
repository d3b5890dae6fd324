package results

import "ridgeline/internal/view"

// Views show the records.
var Views = view.Suite{Suite: Suite}
