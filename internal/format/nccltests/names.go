// Package nccltests reads what nccl-tests and rccl-tests print, and knows how they spell sizes, types and splits.
package nccltests

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"ridgeline/internal/device"
)

// TypeNames are nccl-tests' names for the types, in the order of device.DTypes.
var TypeNames = []string{"int8", "uint8", "int32", "uint32", "int64", "uint64", "half", "float", "double", "bfloat16", "f8e4m3", "f8e5m2"}

// ParseType takes nccl-tests' names, and ours.
func ParseType(name string) (device.DType, error) {
	for i, dtype := range device.DTypes {
		if strings.EqualFold(name, TypeNames[i]) || strings.EqualFold(name, string(dtype)) {
			return dtype, nil
		}
	}
	return "", fmt.Errorf("%q is not one of %s, all", name, strings.Join(TypeNames, ", "))
}

var sizeForm = regexp.MustCompile(`^((?:\d+\.?\d*|\.\d+)(?:e\+?\d{1,3})?)\s*(?:([kmg])(?:i?b)?)?$`)

// suffixShifts has the power of two that each suffix of a size stands for.
var suffixShifts = map[string]int{"k": 10, "m": 20, "g": 30}

// ParseSize reads 1024, 1.5K, 8GiB or 1e3. Every suffix is a power of 1024, and a fraction of a byte is dropped.
func ParseSize(text string) (int64, error) {
	match := sizeForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size such as 8, 1.5K, 32M or 1G", text)
	}
	size, _ := strconv.ParseFloat(match[1], 64) // out of range is infinite
	size = math.Ldexp(size, suffixShifts[match[2]])
	if size < 1 {
		return 0, errors.New("a size must be at least 1 byte")
	}
	if size > 1<<50 {
		return 0, fmt.Errorf("%s is too large for any machine", text)
	}
	return int64(size), nil
}
