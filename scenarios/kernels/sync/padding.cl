// Each item fills a structure with seven bytes of padding in LDS, and copies that of another item to a buffer.
#include "prelude.h"

typedef struct __attribute__((aligned(16))) {
  char tag;
  double value;
} Tagged;

VECTOR(uint4, uint, 4);

// Only the first `filled` items fill theirs.
#define KERNEL(name, type, filled) \
  kernel GROUP(64, 1) void name(global type *out) { \
    local Tagged all[64]; \
    uint t = get_local_id(0); \
    if (t < filled) \
      all[t].tag = t, all[t].value = t; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    ((global Tagged *)out)[t] = all[t ^ 1]; \
  }

KERNEL(structures, Tagged, 64)
KERNEL(untyped, void, 64)
KERNEL(vectors, uint4, 64)
KERNEL(missing_structure, Tagged, 63)
