package cli

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var countForm = regexp.MustCompile(`^(?:2\^(\d{1,3})|(\d{1,40}(?:\.\d{1,40})?(?:e\+?\d{1,3})?)([kmg]?))$`)

// parseCount reads 4096, 4K (K, M and G are powers of 1024, as in nccl-tests), 2^12 or 1e6.
func parseCount(text string) (int64, error) {
	malformed := fmt.Errorf("%q is not a whole number from 1 up, such as 4096, 4K, 2^12 or 1e6", text)
	match := countForm.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, malformed
	}
	value, shift := big.NewRat(1, 1), 0
	if match[1] != "" {
		shift, _ = strconv.Atoi(match[1]) // three digits at most
	} else {
		value.SetString(match[2])
		shift = map[string]int{"k": 10, "m": 20, "g": 30}[match[3]]
	}
	value.Mul(value, new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(shift))))
	if !value.IsInt() || value.Sign() == 0 {
		return 0, malformed
	}
	if !value.Num().IsInt64() {
		return 0, fmt.Errorf("%s is too large for any machine", text)
	}
	return value.Num().Int64(), nil
}

func countUpTo[T int | int64](most T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := parseCount(text)
		if n > int64(most) {
			return 0, fmt.Errorf("%s is above the limit of %d", text, most)
		}
		return T(n), err
	}
}

func parseThreads(text string) (int, error) {
	threads, err := strconv.Atoi(text)
	if err != nil || threads < 1 || threads > math.MaxInt32 {
		return 0, fmt.Errorf("%q is not a number of threads, from 1 up", text)
	}
	return threads, nil
}

func parseShape(text string) (shape [2]int64, err error) {
	err = parseSides(text, "rows and columns, such as 2048,7168", &shape[0], &shape[1])
	return shape, err
}

// parseSides reads a shape of the given form into sides.
func parseSides(text, form string, sides ...*int64) (err error) {
	words := strings.Split(strings.ReplaceAll(strings.ToLower(text), "x", ","), ",")
	if len(words) != len(sides) {
		return errors.New("a shape is " + form)
	}
	for i := 0; i < len(sides) && err == nil; i++ {
		*sides[i], err = parseCount(strings.TrimSpace(words[i]))
	}
	return err
}

// parseSeconds takes a bare number for seconds.
func parseSeconds(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}
