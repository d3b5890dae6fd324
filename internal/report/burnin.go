package report

type burnIn struct{ generic }
