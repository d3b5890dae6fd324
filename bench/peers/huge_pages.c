// Preloaded into likwid-bench, so that its arrays have huge pages where Ridgeline's buffers do.
// glibc's own tunable for this, glibc.malloc.hugetlb, has no effect on it.
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  const size_t huge = 2 << 20;
  if (bytes >= 128 << 10 && alignment < huge) alignment = huge;
  bytes = (bytes + alignment - 1) / alignment * alignment;
  if (!(*memory = aligned_alloc(alignment, bytes))) return ENOMEM;
  if (alignment >= huge) madvise(*memory, bytes, MADV_HUGEPAGE);
  return 0;
}
