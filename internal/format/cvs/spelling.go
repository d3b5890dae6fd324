package cvs

import "strings"

func suggestion(typed string, known []string) string {
	if meant := closestSpelling(typed, known); meant != "" {
		return "; did you mean " + meant + "?"
	}
	return ""
}

// closestSpelling returns the candidate that word is likeliest to be a typo for, or "" if none is close enough.
func closestSpelling(word string, candidates []string) (best string) {
	const maxKeyLength = 60
	fewestEdits := maxKeyLength
	for _, candidate := range candidates {
		a := strings.ToLower(word)
		b := strings.ToLower(candidate)
		if len(a) > maxKeyLength || len(b) > maxKeyLength {
			continue
		}
		edits := editDistance(a, b)
		shortened := min(len(a), len(b)) >= 4 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
		if edits < fewestEdits && (shortened || edits <= max(len(a), len(b))/2) {
			best = candidate
			fewestEdits = edits
		}
	}
	return best
}

// editDistance counts letters added, dropped or changed, and neighbours swapped.
func editDistance(a, b string) int {
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		for j := range edits[i] {
			switch {
			case i == 0 || j == 0:
				edits[i][j] = i + j
			case a[i-1] == b[j-1]:
				edits[i][j] = edits[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				edits[i][j] = 1 + min(edits[i-2][j-2], edits[i-1][j], edits[i][j-1])
			default:
				edits[i][j] = 1 + min(edits[i-1][j-1], edits[i-1][j], edits[i][j-1])
			}
		}
	}
	return edits[len(a)][len(b)]
}
