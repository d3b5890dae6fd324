// Package pairwise sorts records into the peer groups that package blame analyses: the fabric's links, other tools' logs,
// the probes of a collective's ranks, and the parts of a slow collective.
package pairwise
