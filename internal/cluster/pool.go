package cluster

import (
	"bytes"
	"io"
	"sync"
)

// A Pool keeps one worker for each device. The zero value is ready.
type Pool struct {
	workers map[string]*Worker
	log     heldLog
}

// Worker returns the device's worker, and starts one if there is none or it has died.
func (p *Pool) Worker(device string) (*Worker, error) {
	if w := p.workers[device]; w != nil && w.Alive() {
		return w, nil
	}
	p.Release(device)
	w, err := StartWorker(&p.log)
	if err != nil {
		return nil, err
	}
	if p.workers == nil {
		p.workers = map[string]*Worker{}
	}
	p.workers[device] = w
	return w, nil
}

// Release ends the device's worker, which frees all that it held.
func (p *Pool) Release(device string) {
	if w := p.workers[device]; w != nil {
		w.Kill()
		delete(p.workers, device)
	}
}

// Close ends every worker.
func (p *Pool) Close() {
	for device := range p.workers {
		p.Release(device)
	}
}

// LogTo sends w all that the workers have printed so far, and all that they print later.
func (p *Pool) LogTo(w io.Writer) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.log.to = w
	_, _ = p.log.held.WriteTo(w) // see Write
}

// heldLog exists because workers start during planning, and a plan that is refused leaves no directory behind.
type heldLog struct {
	mu   sync.Mutex
	held bytes.Buffer
	to   io.Writer
}

// Write never fails: a full disk must cost the log, and not the worker that prints to it.
func (l *heldLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to != nil {
		_, _ = l.to.Write(text)
	} else if l.held.Len() < 1<<20 {
		l.held.Write(text)
	}
	return len(text), nil
}
