// Package result holds what a run stores: records, findings, and the directory that keeps them.
package result

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Schema is the version of every stored and printed document.
const Schema = 1

// Status says whether a record's figures can be used.
type Status string

const (
	OK      Status = "ok"
	Wrong   Status = "wrong" // failed verification
	Error   Status = "error"
	Skipped Status = "skipped"
)

// A Place is a host, or a device in one.
type Place struct {
	Host   string `json:"host"`
	Device string `json:"device,omitempty"`
}

func (p Place) String() string {
	if p.Device == "" {
		return p.Host
	}
	return p.Host + " " + p.Device
}

// A Record is one measured fact. It is not changed once it is in a journal.
type Record struct {
	Schema int    `json:"schema"`
	Suite  string `json:"suite"`
	Case   string `json:"case"`
	Impl   string `json:"impl"`
	Params Params `json:"params"`
	At     Place  `json:"at"`
	Peer   *Place `json:"peer,omitempty"`
	// Metrics leaves out what was not measured. A name carries its unit.
	Metrics map[string]float64 `json:"metrics"`
	Status  Status             `json:"status"`
	Reason  string             `json:"reason,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Round   int       `json:"round,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	Variant string    `json:"variant,omitempty"`
	Labels  []string  `json:"labels,omitempty"`
	// Details are outcomes in words. Unlike params and labels, they are no part of a case's identity.
	Details  map[string]string `json:"details,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// Ranks are the members of a group, on its sweep's last record and on one that is wrong.
	Ranks []Rank `json:"ranks,omitempty"`
	// Ends is on the last record of a case of `run`. It is a digest of the case, by which --resume knows that it is done.
	Ends string `json:"ends,omitempty"`
}

// DetailFoundBad is on the record of a node that a suite left out. It has the finding that was why.
const DetailFoundBad = "found_bad"

// Params are the choices that change the work: strings, numbers and booleans.
type Params map[string]any

// Text returns a param as a person would type it, or "" if it is absent.
func (p Params) Text(name string) string {
	switch v := p[name].(type) {
	case nil:
		return ""
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case int:
		return strconv.Itoa(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		if isExactInteger(v) {
			return strconv.FormatInt(int64(v), 10)
		}
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}

// Int returns a whole-number param, whether or not it has been through JSON.
func (p Params) Int(name string) (int64, bool) {
	switch v := p[name].(type) {
	case nil, bool:
		return 0, false
	case int:
		return int64(v), true
	case int64:
		return v, true
	case float64:
		if isExactInteger(v) {
			return int64(v), true
		}
	}
	n, err := strconv.ParseInt(p.Text(name), 10, 64)
	return n, err == nil
}

func isExactInteger(v float64) bool { return v == math.Trunc(v) && math.Abs(v) <= 1<<53 }
