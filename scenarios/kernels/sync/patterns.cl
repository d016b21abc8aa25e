// Races that look like the use of a flag, and uses of a flag that look like races. `in` holds 0, 1, 2 and so on.
#include "prelude.h"

#define WORKGROUP __MEMORY_SCOPE_WRKGRP
#define KERNEL(name) kernel GROUP(256, 1) void name(global uint *in, global uint *flag, global uint *out)
#define ITEM ((uint)get_local_id(0))
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define OUT out[GROUP_ID * 256 + ITEM]
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define DRAW(counter) __scoped_atomic_fetch_add(counter, 1, __ATOMIC_RELAXED, WORKGROUP)
#define ACQUIRE(flag) __scoped_atomic_load_n(flag, __ATOMIC_ACQUIRE, WORKGROUP)
// These keep the compiler from moving or merging accesses.
#define KEEP_ORDER __asm volatile("" ::: "memory")
#define HIDE(value) __asm volatile("" : "+v"(value)::"memory")

// The barrier after the second store is missing, and a loop then loads one word in each trip.
#define AFTER_NO_BARRIER(trip) \
  local uint limits[256]; \
  limits[ITEM] = 1; \
  BARRIER; \
  uint count = in[40], other = in[255 - ITEM], sum = 0, i; \
  limits[ITEM] = 5 + ITEM; \
  KEEP_ORDER; \
  _Pragma("nounroll") for (i = 0; i < count; i++) { \
    uint value = in[i + ITEM]; \
    if (value & 1 && value > limits[other]) \
      trip; \
  } \
  OUT = sum + i;

KERNEL(search) { AFTER_NO_BARRIER(break) }
KERNEL(filter) { AFTER_NO_BARRIER(sum += in[value]) }

// The barrier after the reset of the counter is missing.
KERNEL(queue) {
  local uint next;
  uint sum = 0, i;
  if (ITEM == 0)
    next = 0;
  BARRIER;
  while ((i = DRAW(&next)) < 512)
    sum += in[i];
  BARRIER;
  if (ITEM == 0)
    next = 0;
  while ((i = DRAW(&next)) < 512)
    sum += in[512 + i];
  OUT = sum;
}

// The second workgroup loads many times what the first has loaded, and then overwrites it.
KERNEL(reread) {
  uint sum = in[ITEM % 32];
  for (int trip = 0; trip < 8; trip++) {
    HIDE(in);
    if (GROUP_ID == 1)
      sum += in[ITEM % 32];
  }
  OUT = sum;
  BARRIER;
  if (GROUP_ID == 1 && ITEM < 32)
    in[ITEM] = sum + 1000;
}

// The last wave clears what the first loads and then clears to the same value.
KERNEL(clear) {
  if (ITEM >= 64)
    for (int i = 0; i < 20; i++)
      __builtin_amdgcn_s_sleep(100);
  uint value = ITEM < 32 ? in[ITEM] : 0;
  HIDE(value);
  if (ITEM < 64 || ITEM >= 224)
    in[ITEM % 32] = 7777;
  OUT = value;
}

// The first wave hands data to the others, which `wait` for its flag.
#define HAND_OVER(wait) \
  local uint ready, trips, data[32]; \
  if (ITEM == 0) \
    ready = trips = 0; \
  BARRIER; \
  if (ITEM < 32) { \
    data[ITEM] = ITEM; \
    __scoped_atomic_store_n(&ready, 1, __ATOMIC_RELEASE, WORKGROUP); \
  } else if (ITEM >= 64) { \
    wait; \
    OUT = data[ITEM % 32]; \
  }

__attribute__((noinline)) uint is_set(local uint *flag) { return ACQUIRE(flag); }

KERNEL(spin_in_helper) { HAND_OVER(while (!is_set(&ready))) }
KERNEL(spin_counting) { HAND_OVER(while (!ACQUIRE(&ready)) DRAW(&trips)) }
KERNEL(spin_with_timeout) { HAND_OVER(for (uint i = 0; !ACQUIRE(&ready); i++) if (i > 100000) return) }
