package ibv

import (
	"math"
	"unsafe"
)

const (
	// ackTimeout is 4.096 µs × 2^15, or 134 ms. With retryCount, a dead path gives RetriesExceeded in about a second.
	ackTimeout = 15
	// retryCount is one under the most, since Soft-RoCE takes 7 for endless.
	retryCount = 6
	// rnrTimer is the shortest wait, 10 µs, before a send that found no posted receive is tried again. An rnrRetry of 7 means without
	// limit.
	rnrTimer    = 1
	rnrRetry    = 7
	maxHopLimit = 255
	// srdQKey must be the same at both ends.
	srdQKey = 0x52444745
)

// inlineSizes are tried in turn, since no attribute says how much a device can send inline. The first is perftest's.
var inlineSizes = []uint32{220, 96, 0}

// A QP is a queue pair. It is for the goroutine that uses its CQ.
type QP struct {
	Number uint32
	// MaxInline is the most bytes that a request can carry in itself.
	MaxInline int

	port   *Port
	cq     *CQ
	handle uintptr
	// localKey and remoteKey are those of the one region at each end that the requests use.
	localKey, remoteKey uint32

	// On EFA, extended is the ibv_qp_ex through which requests are posted. Each request names its destination with the other two
	// fields.
	extended      uintptr
	addressHandle uintptr
	remoteNumber  uint32
}

// CreateQP makes a queue pair of the port's transport, whose requests use that region. The caller must Close it.
func (p *Port) CreateQP(cq *CQ, region Region, sendDepth, receiveDepth int) (*QP, error) {
	attr := &cQPInitAttr{
		sendCQ:     cq.handle,
		recvCQ:     cq.handle,
		maxSendWR:  uint32(sendDepth),
		maxRecvWR:  uint32(receiveDepth),
		maxSendSGE: 1,
		maxRecvSGE: 1,
	}
	q := &QP{port: p, cq: cq, localKey: region.LocalKey}
	create := q.createRC
	if p.SRD {
		create = q.createSRD
	}
	if err := create(attr); err != nil {
		q.Close()
		return nil, err
	}
	q.Number = pointerTo[cQP](q.handle).qpNum
	return q, nil
}

func (q *QP) createRC(attr *cQPInitAttr) (err error) {
	attr.qpType = qpTypeRC
	for _, size := range inlineSizes {
		q.MaxInline = int(size)
		attr.maxInlineData = size
		q.handle, err = libibverbs.create("ibv_create_qp", q.port.pd, uintptr(unsafe.Pointer(attr)))
		if err == nil {
			break
		}
	}
	return err
}

func (q *QP) createSRD(attr *cQPInitAttr) (err error) {
	p := q.port
	q.MaxInline = int(p.efaAttr.inlineBufSize)
	attr.maxInlineData = uint32(q.MaxInline)
	attr.qpType = qpTypeDriver
	attr.compMask = initAttrPD | initAttrSendOps
	attr.pd = p.pd
	// Each flag of ibv_qp_create_send_ops_flags is the bit of its opcode.
	attr.sendOpsFlags = 1<<Send | 1<<SendImmediate
	if !p.NoRead {
		attr.sendOpsFlags |= 1 << Read
	}
	if !p.NoWrite {
		attr.sendOpsFlags |= 1<<Write | 1<<WriteImmediate
	}
	srd := &cEFAQPInitAttr{driverQPType: efaDriverQPSRD}
	q.handle, err = libefa.create("efadv_create_qp_ex",
		p.context, uintptr(unsafe.Pointer(attr)), uintptr(unsafe.Pointer(srd)), unsafe.Sizeof(*srd))
	if err != nil {
		return err
	}
	q.extended, err = libibverbs.create("ibv_qp_to_qp_ex", q.handle)
	return err
}

// A Class is a class of service: RoCE's traffic class, the service level and the partition. EFA ignores it.
type Class struct {
	TrafficClass, ServiceLevel, PKeyIndex int
}

// A Path is the way from a port to its peer.
type Path struct {
	Local, Remote Address
	// GIDIndex is that of the local address.
	GIDIndex int
	Class
	// FirstPSN is the first packet's sequence number, in both directions.
	FirstPSN uint32
}

// Connect makes the queue pair ready to exchange messages with the remote one of that number, and to use the region of that key.
func (q *QP) Connect(path Path, remoteNumber, remoteKey uint32) error {
	q.remoteNumber = remoteNumber
	q.remoteKey = remoteKey
	attr := &cQPAttr{
		portNum:  q.port.number,
		sqPSN:    path.FirstPSN,
		rnrRetry: rnrRetry,
		ahAttr:   cAHAttr{dlid: path.Remote.LID, portNum: q.port.number},
	}
	if path.Local.Global || path.Remote.Global {
		attr.ahAttr.isGlobal = 1
		attr.ahAttr.dgid = path.Remote.GID
		attr.ahAttr.sgidIndex = uint8(max(path.GIDIndex, 0))
		attr.ahAttr.hopLimit = maxHopLimit
	}
	if q.port.SRD {
		return q.connectSRD(attr)
	}
	attr.pkeyIndex = uint16(path.PKeyIndex)
	attr.ahAttr.trafficClass = uint8(path.TrafficClass)
	attr.ahAttr.sl = uint8(path.ServiceLevel)
	attr.qpAccessFlags = accessRemoteWrite | accessRemoteRead
	attr.pathMTU = min(path.Local.MTU, path.Remote.MTU)
	attr.destQPNum = remoteNumber
	attr.rqPSN = path.FirstPSN
	attr.maxDestRdAtomic = path.Local.Reads
	attr.maxRdAtomic = min(path.Remote.Reads, uint8(min(q.port.deviceAttr.maxQPInitRdAtom, math.MaxUint8)))
	attr.minRNRTimer = rnrTimer
	attr.timeout = ackTimeout
	attr.retryCnt = retryCount
	return q.bringUp(attr,
		attrPKeyIndex|attrPort|attrAccessFlags,
		attrAV|attrPathMTU|attrDestQPN|attrRQPSN|attrMaxDestRdAtomic|attrMinRNRTimer,
		attrSQPSN|attrTimeout|attrRetryCount|attrRNRRetry|attrMaxRdAtomic)
}

func (q *QP) connectSRD(attr *cQPAttr) (err error) {
	q.addressHandle, err = libibverbs.create("ibv_create_ah", q.port.pd, uintptr(unsafe.Pointer(&attr.ahAttr)))
	if err != nil {
		return err
	}
	attr.qkey = srdQKey
	toSend := uintptr(attrSQPSN)
	if q.port.efaAttr.deviceCaps&efaCapRNRRetry != 0 {
		toSend |= attrRNRRetry
	}
	return q.bringUp(attr, attrPKeyIndex|attrPort|attrQKey, 0, toSend)
}

// bringUp takes the queue pair through the states INIT, RTR and RTS. Each mask has the attributes that one of them needs.
func (q *QP) bringUp(attr *cQPAttr, toInit, toReceive, toSend uintptr) error {
	if err := q.modify(attr, stateInit, toInit); err != nil {
		return err
	}
	if err := q.modify(attr, stateRTR, toReceive); err != nil {
		return err
	}
	return q.modify(attr, stateRTS, toSend)
}

func (q *QP) modify(attr *cQPAttr, state uint32, mask uintptr) error {
	attr.qpState = state
	return libibverbs.do("ibv_modify_qp", q.handle, uintptr(unsafe.Pointer(attr)), mask|attrState)
}

// Stop ends the queue pair's traffic for good. One that cannot be stopped has failed already.
func (q *QP) Stop() { _ = q.modify(new(cQPAttr), stateError, 0) }

// Close destroys the queue pair.
func (q *QP) Close() {
	destroy("ibv_destroy_qp", q.handle)
	destroy("ibv_destroy_ah", q.addressHandle)
}
