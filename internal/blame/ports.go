package blame

import "ridgeline/internal/result"

// A port is an index into ports.
type port int32

type ports struct {
	index  map[result.Place]port
	places []result.Place
}

func (p *ports) of(at result.Place) port {
	i, known := p.index[at]
	if !known {
		if p.index == nil {
			p.index = map[result.Place]port{}
		}
		i, p.places = port(len(p.places)), append(p.places, at)
		p.index[at] = i
	}
	return i
}

func (p *ports) count() int { return len(p.places) }

// A role is one direction of a port.
type role int32

func (p port) sending() role { return role(2 * p) }

func (p port) receiving() role { return role(2*p + 1) }

func (r role) port() port { return port(r / 2) }

func (r role) sends() bool { return r%2 == 0 }

func (r role) opposite() role { return r ^ 1 }

// A link carries traffic one way.
type link struct{ from, to port }

func (l link) reversed() link { return link{l.to, l.from} }

func (l link) ends() [2]role { return [2]role{l.from.sending(), l.to.receiving()} }

// across is the end that r is not.
func (l link) across(r role) role {
	if r.sends() {
		return l.to.receiving()
	}
	return l.from.sending()
}

func (r role) linkWith(partner port) link {
	if r.sends() {
		return link{r.port(), partner}
	}
	return link{partner, r.port()}
}
