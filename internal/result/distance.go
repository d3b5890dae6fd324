package result

// Names that the distance suite writes, and the judge and reports read. docs/results.md defines each.
const Distance = "distance"
