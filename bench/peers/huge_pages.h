#pragma once

#include <stdlib.h>
#include <sys/mman.h>

// allocate returns aligned memory. From 128 KiB on it asks for huge pages, as Ridgeline does for its buffers.
static void* allocate(size_t alignment, size_t bytes) {
  const size_t huge = 2 << 20;
  if (bytes >= 128 << 10 && alignment < huge) {
    alignment = huge;
  }
  bytes = (bytes + alignment - 1) / alignment * alignment;
  void* memory = aligned_alloc(alignment, bytes);
  if (memory && alignment >= huge) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
  return memory;
}
