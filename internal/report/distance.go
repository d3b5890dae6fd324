package report

type distance struct{ generic }
