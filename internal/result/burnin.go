package result

// Names that the burn-in suite writes, and the judge and reports read. docs/results.md defines each.
const BurnIn = "burn-in"
