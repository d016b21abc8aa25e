// The usual ways for groups of several waves to hand data over. All buffers start as zeros.
#include "prelude.h"

#define ITEMS 128

// Each group continues the sums of the one before.
kernel GROUP(ITEMS, 1) void chain(global uint *sums, global uint *flags) {
  uint i = get_global_id(0), group = get_group_id(0), sum = i + 1;
  if (group > 0) {
    if (get_local_id(0) == 0)
      while (!OBSERVE(&flags[group - 1]))
        ;
    barrier(CLK_GLOBAL_MEM_FENCE);
    sum += sums[i - ITEMS];
  }
  sums[i] = sum;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0)
    PUBLISH(&flags[group], 1);
}

// The group that ends last adds up the parts of all.
kernel GROUP(ITEMS, 1) void last_group(global uint *sums, global uint *tickets, global uint *parts) {
  local uint ticket;
  uint t = get_local_id(0), items = get_global_size(0), sum = 0;
  parts[get_global_id(0)] = get_global_id(0) + 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (t == 0)
    ticket = __scoped_atomic_fetch_add(tickets, 1, __ATOMIC_ACQ_REL, AGENT);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (ticket == items / ITEMS - 1) {
    for (uint i = t; i < items; i += ITEMS)
      sum += parts[i];
    sums[t] = sum;
  }
}

// Each group adds its part under a lock.
kernel GROUP(ITEMS, 1) void locked(global uint *sums, global uint *lock) {
  uint t = get_local_id(0);
  if (t == 0)
    while (__scoped_atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE, AGENT))
      ;
  barrier(CLK_GLOBAL_MEM_FENCE);
  sums[t] += get_global_id(0) + 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (t == 0)
    PUBLISH(lock, 0);
}

// All groups meet, on a counter whose additions return nothing, and then each adds up the parts of all.
kernel GROUP(ITEMS, 1) void meeting(global uint *sums, global uint *arrived, global uint *parts) {
  uint t = get_local_id(0), items = get_global_size(0), sum = 0;
  parts[get_global_id(0)] = get_global_id(0) + 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (t == 0) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    atomic_add(arrived, 1);
    while (__scoped_atomic_load_n(arrived, __ATOMIC_RELAXED, AGENT) < items / ITEMS)
      ;
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (uint i = t; i < items; i += ITEMS)
    sum += parts[i];
  sums[get_global_id(0)] = sum;
}

// The groups take turns in the order of their tickets.
kernel GROUP(ITEMS, 1) void ticket_lock(global uint *sums, global uint *next, global uint *serving) {
  uint t = get_local_id(0), ticket = 0;
  if (t == 0) {
    ticket = atomic_add(next, 1);
    while (OBSERVE(serving) != ticket)
      __builtin_amdgcn_s_sleep(1);
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  sums[t] += get_global_id(0) + 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (t == 0)
    PUBLISH(serving, ticket + 1);
}

// A scan with decoupled look-back. A group publishes its part, and later its sum. It adds up the parts of the groups
// before it, back to one that has its sum.
kernel GROUP(ITEMS, 1) void look_back(global uint *sums, global uint *states, global uint *parts) {
  enum { NOTHING, HAS_PART, HAS_SUM };
  local uint state;
  uint t = get_local_id(0), i = get_global_id(0), group = get_group_id(0), sum = i + 1;
  parts[i] = sum;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (t == 0)
    PUBLISH(&states[group], HAS_PART);
  for (uint other = group; other-- > 0;) {
    if (t == 0) {
      uint seen;
      while ((seen = OBSERVE(&states[other])) == NOTHING)
        ;
      state = seen;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    uint seen = state;
    sum += (seen == HAS_SUM ? sums : parts)[other * ITEMS + t];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (seen == HAS_SUM)
      break;
  }
  sums[i] = sum;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (t == 0)
    PUBLISH(&states[group], HAS_SUM);
}

// Split-K with atomics: the first group starts the sums, and the others add to them once it has.
kernel GROUP(ITEMS, 1) void split_k(global uint *sums, global uint *started) {
  uint t = get_local_id(0);
  if (get_group_id(0) == 0) {
    sums[t] = t + 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (t == 0)
      PUBLISH(started, 1);
  } else {
    if (t == 0)
      while (!OBSERVE(started))
        ;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_add(&sums[t], get_global_id(0) + 1);
  }
}
