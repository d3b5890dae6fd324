package report

type moe struct{ generic }
