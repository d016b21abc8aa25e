// The usual ways for the waves of one group to share data with no barrier. All buffers start as zeros.
// Each kernel leaves 1 + 2 + ... + ITEMS / 64 in the first word of `sum`.
#include "prelude.h"

#define ITEMS 256
#define WORKGROUP __MEMORY_SCOPE_WRKGRP
#define LEADS (get_local_id(0) % 64 == 0)
#define PART (get_local_id(0) / 64 + 1)

#define UNDER_LOCK(lock, total) \
  if (LEADS) { \
    while (__scoped_atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE, WORKGROUP)) \
      ; \
    *(total) += PART; \
    __scoped_atomic_store_n(lock, 0, __ATOMIC_RELEASE, WORKGROUP); \
  }

#define IN_TURN(turn, total) \
  if (LEADS) { \
    while (__scoped_atomic_load_n(turn, __ATOMIC_ACQUIRE, WORKGROUP) != PART - 1) \
      __builtin_amdgcn_s_sleep(1); \
    *(total) += PART; \
    __scoped_atomic_store_n(turn, PART, __ATOMIC_RELEASE, WORKGROUP); \
  }

// An addition as a plain load and then a loop of compare-exchanges.
#define BY_GUESSING(total) \
  if (LEADS) { \
    uint old = *(total); \
    while (!__scoped_atomic_compare_exchange_n(total, &old, old + PART, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, AGENT)) \
      ; \
  }

// `body` may use the word `shared`, which starts as zero.
#define KERNEL(name, body) \
  kernel GROUP(ITEMS, 1) void name(global uint *sum, global uint *flag) { \
    local uint shared[1]; \
    if (get_local_id(0) == 0) \
      *shared = 0; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    body; \
  }

KERNEL(global_under_lds_lock, UNDER_LOCK(shared, sum))
KERNEL(global_under_global_lock, UNDER_LOCK(flag, sum))
KERNEL(global_after_lds_flag, IN_TURN(shared, sum))
KERNEL(global_after_global_flag, IN_TURN(flag, sum))
KERNEL(global_by_guessing, BY_GUESSING(sum))

// This is wrong: the second addition is outside the lock.
KERNEL(global_beside_lock, UNDER_LOCK(shared, sum) if (LEADS) sum[flag[0]] += PART)
