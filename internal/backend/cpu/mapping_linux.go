package cpu

import "golang.org/x/sys/unix"

// adviseHugePages asks for transparent huge pages. A kernel without them refuses, and small pages still work.
func adviseHugePages(memory []byte) { unix.Madvise(memory, unix.MADV_HUGEPAGE) }
