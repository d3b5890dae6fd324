package nccltests

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Split divides processes into groups by arithmetic on their index, as NCCL_TESTS_SPLIT does.
type Split struct {
	// Operator is AND, OR, MOD or DIV.
	Operator string
	Operand  int
}

var splitForm = regexp.MustCompile(`^(AND|OR|MOD|DIV|[&|%/])\s*(0X[0-9A-F]+|0B[01]+|\d+)$`)

// ParseSplit reads "MOD 8", "%8" or "AND 0x7".
func ParseSplit(text string) (Split, error) {
	match := splitForm.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if match == nil {
		return Split{}, fmt.Errorf("%q is not AND, OR, MOD or DIV and a number", text)
	}
	base := 0
	if !strings.ContainsAny(match[2], "XB") {
		base = 10 // a leading zero is not octal here
	}
	operand, err := strconv.ParseInt(match[2], base, 64)
	s := Split{strings.NewReplacer("&", "AND", "|", "OR", "%", "MOD", "/", "DIV").Replace(match[1]), int(operand)}
	if err != nil || operand == 0 && (s.Operator == "MOD" || s.Operator == "DIV") {
		return s, fmt.Errorf("%s cannot take %.30s", s.Operator, match[2])
	}
	return s, nil
}

// Colour returns a process's color for ncclCommSplit, which is the same for the processes of one group.
func (s Split) Colour(process int) int {
	switch s.Operator {
	case "AND":
		return process & s.Operand
	case "OR":
		return process | s.Operand
	case "MOD":
		return process % s.Operand
	}
	return process / s.Operand
}

func (s Split) String() string { return fmt.Sprint(s.Operator, " ", s.Operand) }
