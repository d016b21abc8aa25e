// The usual ways for the waves of one group to share data with no barrier. All buffers start as zeros.
// Each kernel leaves 1 + 2 + ... + ITEMS / 64 in the first word of `sum`.
#include "prelude.h"

#define ITEMS 256
#define WORKGROUP __MEMORY_SCOPE_WRKGRP
#define LEADS (get_local_id(0) % 64 == 0)
#define WAVES (ITEMS / 64)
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

// The waves take turns in the order of their tickets. `lock` has the next ticket, and then the one that is served.
#define BY_TICKET(lock, total) \
  if (LEADS) { \
    uint ticket = __scoped_atomic_fetch_add(lock, 1, __ATOMIC_RELAXED, WORKGROUP); \
    while (__scoped_atomic_load_n(lock + 1, __ATOMIC_ACQUIRE, WORKGROUP) != ticket) \
      ; \
    *(total) += PART; \
    __scoped_atomic_store_n(lock + 1, ticket + 1, __ATOMIC_RELEASE, WORKGROUP); \
  }

// The wave that comes last adds up the parts of all, which lie behind the total.
#define BY_LAST(count, total) \
  if (LEADS) { \
    (total)[PART] = PART; \
    if (__scoped_atomic_fetch_add(count, 1, __ATOMIC_ACQ_REL, WORKGROUP) == WAVES - 1) \
      for (uint part = 1; part <= WAVES; part++) \
        *(total) += (total)[part]; \
  }

// An addition as a plain load and then a loop of compare-exchanges.
#define BY_GUESSING(unused, total) \
  if (LEADS) { \
    uint old = *(total); \
    while (!__scoped_atomic_compare_exchange_n(total, &old, old + PART, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, AGENT)) \
      ; \
  }

// This is wrong: the second addition is outside the lock.
#define BESIDE_LOCK(lock, total) \
  UNDER_LOCK(lock, total) \
  if (LEADS) \
    (total)[sum[7]] += PART;

// This is wrong too: the odd waves take another lock than the even ones.
#define UNDER_TWO_LOCKS(lock, total) UNDER_LOCK(lock + PART % 2, total)

// The pointer is hidden from clang 22, which would read the data under a lock in LDS through the scalar cache.
#define KERNEL(name, way, sync, total) \
  kernel GROUP(ITEMS, 1) void name(global uint *sum, global uint *flags) { \
    local uint lds_sum[8], lds_flags[8]; \
    __asm("" : "+v"(sum)); \
    if (get_local_id(0) < 8) \
      lds_sum[get_local_id(0)] = lds_flags[get_local_id(0)] = 0; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    way(sync, total); \
    barrier(CLK_LOCAL_MEM_FENCE); \
    if (get_local_id(0) == 0) \
      *sum += *lds_sum; \
  }

// Each way has four kernels, whose names say where the data is, and then where the lock or the flag is.
#define KERNELS(name, way) \
  KERNEL(name##_global_global, way, flags, sum) \
  KERNEL(name##_global_lds, way, lds_flags, sum) \
  KERNEL(name##_lds_global, way, flags, lds_sum) \
  KERNEL(name##_lds_lds, way, lds_flags, lds_sum)

KERNELS(lock, UNDER_LOCK)
KERNELS(turn, IN_TURN)
KERNELS(ticket, BY_TICKET)
KERNELS(last, BY_LAST)
KERNELS(guess, BY_GUESSING)
KERNELS(beside_lock, BESIDE_LOCK)
KERNELS(two_locks, UNDER_TWO_LOCKS)

// One wave fills a ring of tiles in LDS, and the others read each. Counters say how many were filled and read.
// A reader finds a one in each tile, which with the 2 that it starts from makes the same sum as above.
kernel GROUP(ITEMS, 1) void ring(global uint *sum, global uint *flags) {
  enum { TILES = 8, SLOTS = 2 };
  local uint tiles[SLOTS][WAVE], filled, read[SLOTS];
  uint t = get_local_id(0), lane = t % WAVE, total = 2;
  if (t < SLOTS)
    filled = read[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint tile = 0; tile < TILES; tile++) {
    if (t < WAVE) {
      while (__scoped_atomic_load_n(&read[tile % SLOTS], __ATOMIC_ACQUIRE, WORKGROUP) < tile / SLOTS * (ITEMS - WAVE))
        __builtin_amdgcn_s_sleep(1);
      tiles[tile % SLOTS][lane] = tile == lane ? 1 : 0;
      __scoped_atomic_store_n(&filled, tile + 1, __ATOMIC_RELEASE, WORKGROUP);
    } else {
      while (__scoped_atomic_load_n(&filled, __ATOMIC_ACQUIRE, WORKGROUP) <= tile)
        __builtin_amdgcn_s_sleep(1);
      total += tiles[tile % SLOTS][(lane + tile) % WAVE];
      __scoped_atomic_fetch_add(&read[tile % SLOTS], 1, __ATOMIC_RELEASE, WORKGROUP);
    }
  }
  if (t == WAVE)
    *sum = total;
}
