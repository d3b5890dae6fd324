package record

import "encoding/json"

// eachMember reports whether the text is one JSON object, and visit took all its members.
// It checks only the punctuation between them: their keys, still in quotes, and their values are for visit to check.
func eachMember(text []byte, visit func(key, value []byte) bool) bool {
	rest, opened := skipMark(text, '{')
	if after, empty := skipMark(rest, '}'); !opened || empty {
		return opened && len(after) == 0
	}
	for more := true; more; rest, more = skipMark(rest, ',') {
		var key, value []byte
		var named bool
		if key, rest = cutValue(rest); len(key) == 0 || key[0] != '"' {
			return false
		} else if rest, named = skipMark(rest, ':'); !named {
			return false
		} else if value, rest = cutValue(rest); !visit(key, value) {
			return false
		}
	}
	rest, closed := skipMark(rest, '}')
	return closed && len(rest) == 0
}

// skipMark passes over a mark, if it is next, and the spaces around it.
func skipMark(text []byte, mark byte) (rest []byte, found bool) {
	if text = skipSpaces(text); len(text) == 0 || text[0] != mark {
		return text, false
	}
	return skipSpaces(text[1:]), true
}

func skipSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

var punctuation = [256]bool{'"': true, '{': true, '[': true, '}': true, ']': true, ',': true, ':': true, ' ': true}

// cutValue ends a value at the first punctuation or space outside its own quotes and brackets.
func cutValue(text []byte) (value, rest []byte) {
	depth := 0
	for i := 0; i < len(text); i++ {
		if !punctuation[text[i]] {
			continue
		}
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return text[:i], text[i:]
			}
		case ',', ':', ' ':
			if depth == 0 {
				return text[:i], text[i:]
			}
		}
	}
	return text, nil
}

// isJSONNumber takes what strconv.ParseFloat has, which is more than JSON allows: NaN, +1, 01, 1. and 0x1p0.
// It spares most numbers json.Valid, which costs more than parsing them.
func isJSONNumber(text []byte) bool {
	plain := text[0] != '.' && text[len(text)-1] != '.' && (text[0] != '0' || len(text) == 1 || text[1] == '.')
	for _, c := range text {
		plain = plain && ('0' <= c && c <= '9' || c == '.')
	}
	return plain || json.Valid(text)
}
