package verbs

import (
	"math/rand/v2"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/suites/fabric/ibv"
)

// controlDepth is the depth of the send and receive queues of the QP for control messages.
const controlDepth = 64

// A Port is an open port with its registered memory. It has one link at a time, which is its QPs connected to another port's. A link
// serves any number of tests, until one fails.
type Port struct {
	Config
	port    *ibv.Port
	memory  memory
	region  ibv.Region
	pattern []byte
	// ring is the part of the memory that posted receives use, as slots of one message each.
	ring slotSet

	cq *ibv.CQ
	// qps are those that carry data, and last the one for control messages.
	qps       []*ibv.QP
	own, peer Address
}

// An Address is all that one end of a link must know of the other.
type Address struct {
	ibv.Address
	QPs       []uint32
	PSN       uint32
	Memory    uint64
	RemoteKey uint32
	// OnGPU says that the CPU cannot read the memory.
	OnGPU bool
}

// Open opens a port, and registers its memory. The caller must Close it.
func Open(c Config, onGPU device.RDMAAllocator) (*Port, *Fault) {
	port, err := ibv.Open(c.Device, c.Port)
	if err != nil {
		return nil, openFault(err)
	}
	p := &Port{Config: c, port: port, pattern: c.pattern(), ring: c.receiveSlots(int(port.MaxSend))}
	if fault := p.prepareMemory(onGPU); fault != nil {
		p.Close()
		return nil, fault
	}
	return p, nil
}

func (p *Port) prepareMemory(onGPU device.RDMAAllocator) (fault *Fault) {
	if p.memory, fault = allocate(p.Config, onGPU); fault != nil {
		return fault
	}
	if err := p.memory.WriteAt(p.pattern, sourceOffset); err != nil {
		return gpuFault(err)
	}
	p.region, fault = p.memory.register(p.port)
	return fault
}

// Close frees the link, the memory and the port.
func (p *Port) Close() {
	p.closeLink()
	p.region.Close()
	if p.memory != nil {
		p.memory.Close()
	}
	p.port.Close()
}

func (p *Port) closeLink() {
	for _, qp := range p.qps {
		qp.Close()
	}
	if p.cq != nil {
		p.cq.Close()
	}
	p.qps = nil
	p.cq = nil
}

// NewLink replaces the port's link with one that is yet to be connected.
func (p *Port) NewLink() (Address, *Fault) {
	p.closeLink()
	if err := p.memory.Zero(p.targetOffset(), p.targetBytes()); err != nil {
		return Address{}, gpuFault(err)
	}
	address, err := p.port.Address(p.GIDIndex)
	if err != nil {
		return Address{}, connectFault(err)
	}
	const psnRange = 1 << 24
	p.own = Address{Address: address, PSN: rand.Uint32N(psnRange), Memory: uint64(p.memory.Address()), RemoteKey: p.region.RemoteKey}
	p.own.OnGPU = p.GPU != ""
	if err := p.createQueues(); err != nil {
		return Address{}, resourceFault("create its queues", err)
	}
	return p.own, nil
}

func (p *Port) createQueues() (err error) {
	if p.cq, err = p.port.CreateCQ(p.MaxQPs*(p.sendDepth()+p.receiveDepth()) + 2*controlDepth); err != nil {
		return err
	}
	for i := range p.MaxQPs + 1 {
		sends, receives := p.depthsOf(i)
		qp, err := p.port.CreateQP(p.cq, p.region, sends, receives)
		if err != nil {
			return err
		}
		p.qps = append(p.qps, qp)
		p.own.QPs = append(p.own.QPs, qp.Number)
	}
	return nil
}

// controlQP is the index of the QP for control messages.
func (p *Port) controlQP() int { return p.MaxQPs }

func (p *Port) depthsOf(qp int) (sends, receives int) {
	if qp == p.controlQP() {
		return controlDepth, controlDepth
	}
	return p.sendDepth(), p.receiveDepth()
}

// Connect connects the link to a peer's of the same Layout. Neither end may Run until both have connected.
func (p *Port) Connect(peer Address) *Fault {
	p.peer = peer
	path := ibv.Path{Local: p.own.Address, Remote: peer.Address, GIDIndex: p.GIDIndex, Class: p.Class, FirstPSN: p.own.PSN ^ peer.PSN}
	for i, qp := range p.qps {
		if err := qp.Connect(path, peer.QPs[i], peer.RemoteKey); err != nil {
			return connectFault(err)
		}
		_, depth := p.depthsOf(i)
		receives := make([]ibv.Receive, depth)
		for n := range receives {
			// Each QP starts in its own part of the ring.
			receives[n] = p.receive(i, (i*p.ring.count/p.MaxQPs+n)%p.ring.count)
		}
		for batch := range slices.Chunk(receives, ibv.MaxBatch) {
			if err := qp.PostReceives(batch); err != nil {
				return resourceFault("post its receives", err)
			}
		}
	}
	return nil
}

// A work request's ID has receiveFlag for a receive, and the QP's index in the rest of its upper half. The lower half has a receive's
// slot in the ring, or the number of sends that a completion stands for.
const (
	receiveFlag = 1 << 63
	qpShift     = 32
)

func sendID(qp int) uint64 { return uint64(qp) << qpShift }

func splitID(id uint64) (qp, slotOrCount int) {
	return int(id &^ receiveFlag >> qpShift), int(uint32(id))
}

// receive returns the buffer of one slot of the ring. Control messages all share one of their own.
func (p *Port) receive(qp, slot int) ibv.Receive {
	id := receiveFlag | sendID(qp) | uint64(slot)
	if qp == p.controlQP() {
		return ibv.Receive{ID: id, Local: p.own.Memory + controlReceiveOffset, Bytes: lineBytes}
	}
	return ibv.Receive{ID: id, Local: p.own.Memory + uint64(p.targetOffset()+slot*p.ring.stride), Bytes: uint32(p.ring.stride)}
}
