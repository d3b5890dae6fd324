// Package view describes tables and charts as data, so that any format can draw them.
package view

import "ridgeline/internal/record"

// A Suite says how one suite's records are shown.
type Suite struct {
	record.Suite
}
