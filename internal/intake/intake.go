// Package intake opens whatever path a user gives: a run, a journal, or other tools' logs.
package intake

import "ridgeline/internal/result"

// Open reads each path as a run. It changes nothing.
func Open(paths ...string) ([]result.Run, error) {
	var runs []result.Run
	for _, path := range paths {
		run, err := result.Open(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}
