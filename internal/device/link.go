package device

import "time"

// A GPU device is a GPU, with its links to the host and to other GPUs.
type GPU interface {
	Device
	// AllocHost returns host memory, on the GPU's NUMA node if it can. A Problem may have it for an operand if it is pinned.
	AllocHost(dtype DType, n int64, pinned bool) (Buffer, error)
	// Copy starts to move the first n elements. One buffer is in this GPU's memory, and the other in the host's or, for dst, a peer's.
	Copy(dst, src Buffer, n int64) error
	// Wait returns when all that the GPU was given has ended.
	Wait() error
	// TimeOnHost is Time by the host's clock, for work in which the host has a part.
	TimeOnHost(launch func() error, calls int) (time.Duration, error)
	// HostPath is the way to the host's memory, as it is now. An idle link drops its speed.
	HostPath() HostPath
	// OtherLoad is Vitals' Taken and Neighbours, from a look of a few milliseconds.
	OtherLoad() (taken float64, neighbours int)
	// OpenPeer opens another GPU in this process. Closing it leaves nothing on that card.
	OpenPeer(name string) (GPU, error)
	// Join lets the two copy straight to each other, where they can, until Route.Leave.
	Join(peer GPU) (Route, error)
}

// A NUMABuffer buffer is one of AllocHost's that can tell the GPU's NUMA node, and whether it was seen to lie there.
type NUMABuffer interface{ NearNode() (node int, near bool) }

// A Link has no Name where it is unknown.
type Link struct {
	Name string // "PCIe 4.0 x16"
	// GBytes is its rate one way, after line encoding; 0 if unknown.
	GBytes float64
}

// A HostPath is the links between a GPU and the host's memory.
type HostPath struct {
	// Now is the card's own link, and Best the most that the card and its slot can make.
	Now, Best Link
	// Rated is the most that the card can make, as far as its driver knows. It is for where the slot is hidden.
	Rated Link
	// Narrowest is the slowest link from the card to the root port. It is unknown where any is hidden, as in a guest.
	Narrowest Link
	// DegradedUplink describes a link above the card's own that trained under what both its ends can do, or is "".
	DegradedUplink string
}

// NVLink is the Route.Link of GPUs that have one between them.
const NVLink = "NVLink"

// A Route is how two GPUs reach each other.
type Route struct {
	// Direct is false where copies pass through host memory.
	Direct bool
	// Link is NVLink, the PCIe path in words, or "" if unknown.
	Link  string
	Leave func()
}
