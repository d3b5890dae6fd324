package nccl

import (
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
)

// A DataType is an ncclDataType_t.
type DataType int32

// A RedOp is an ncclRedOp_t.
type RedOp int32

// RedOpCreatePreMulSum makes a reduction that multiplies this rank's input by a scalar, and then sums.
// The low bits of scalarBits are the scalar, in the type given.
func (c Comm) RedOpCreatePreMulSum(scalarBits uint64, dtype DataType) (op RedOp, err error) {
	const scalarHostImmediate = 1 // of ncclScalarResidence_t: the scalar is read during the call
	err = library.Call("ncclRedOpCreatePreMulSum",
		uintptr(unsafe.Pointer(&op)), uintptr(unsafe.Pointer(&scalarBits)), uintptr(dtype), scalarHostImmediate, uintptr(c))
	return op, err
}

// AllReduce queues a reduction of count elements to every rank.
func (c Comm) AllReduce(send, recv uintptr, count int64, dtype DataType, op RedOp, stream driver.Stream) error {
	return library.Call("ncclAllReduce", send, recv, uintptr(count), uintptr(dtype), uintptr(op), uintptr(c), uintptr(stream))
}

// AllGather queues a gather of count elements from each rank to every rank.
func (c Comm) AllGather(send, recv uintptr, count int64, dtype DataType, stream driver.Stream) error {
	return library.Call("ncclAllGather", send, recv, uintptr(count), uintptr(dtype), uintptr(c), uintptr(stream))
}

// ReduceScatter queues a reduction of which each rank receives count elements.
func (c Comm) ReduceScatter(send, recv uintptr, count int64, dtype DataType, op RedOp, stream driver.Stream) error {
	return library.Call("ncclReduceScatter", send, recv, uintptr(count), uintptr(dtype), uintptr(op), uintptr(c), uintptr(stream))
}

// Broadcast queues a copy of the root's count elements to every rank.
func (c Comm) Broadcast(send, recv uintptr, count int64, dtype DataType, root int, stream driver.Stream) error {
	return library.Call("ncclBroadcast", send, recv, uintptr(count), uintptr(dtype), uintptr(root), uintptr(c), uintptr(stream))
}

// Reduce queues a reduction of count elements to the root.
func (c Comm) Reduce(send, recv uintptr, count int64, dtype DataType, op RedOp, root int, stream driver.Stream) error {
	return library.Call("ncclReduce", send, recv, uintptr(count), uintptr(dtype), uintptr(op), uintptr(root), uintptr(c), uintptr(stream))
}

// Send queues a message of count elements to a peer.
func (c Comm) Send(address uintptr, count int64, dtype DataType, peer int, stream driver.Stream) error {
	return library.Call("ncclSend", address, uintptr(count), uintptr(dtype), uintptr(peer), uintptr(c), uintptr(stream))
}

// Recv queues the receipt of count elements from a peer.
func (c Comm) Recv(address uintptr, count int64, dtype DataType, peer int, stream driver.Stream) error {
	return library.Call("ncclRecv", address, uintptr(count), uintptr(dtype), uintptr(peer), uintptr(c), uintptr(stream))
}
