// Preloaded into likwid-bench, so that its arrays have huge pages.
// glibc's own tunable for this, glibc.malloc.hugetlb, has no effect on it.
#include "huge_pages.h"

#include <errno.h>

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  *memory = allocate(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}
