package cuda

import "ridgeline/internal/op"

// OpenShuttle opens the ranks of one process.
func OpenShuttle(op.Passage) (op.Shuttle, error) {
	return nil, op.NotOfferedf("dispatch and combine are not built yet")
}
