// Programs with a fault. A comment on its line names the case and the rule.
#include "check.h"

#include <cassert>

__global__ void no_barrier(int* values) {
  __shared__ int tile[256];
  tile[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = tile[255 - threadIdx.x];  // lds_race: lds-race
}
CASE(lds_race) { no_barrier<<<1, 256>>>(on_device(counting(256))); }

__global__ void count_without_atomics(int* total) {
  *total += blockIdx.x + threadIdx.x;  // global_race: global-race
}
CASE(global_race) { count_without_atomics<<<8, 64>>>(on_device(counting(1))); }

__global__ void fill(int* values) {
  values[threadIdx.x] = 1;  // overrun, use_after_free, pageable_memory, pinned_overrun: out-of-bounds
}
CASE(overrun) {
  int* values = on_device(counting(63));
  for (int round = 0; round < 3; round++) fill<<<1, 64>>>(values);
}
CASE(use_after_free) {
  int* values = on_device(counting(64));
  OK(hipFree(values));
  fill<<<1, 64>>>(values);
}
CASE(pageable_memory) {
  std::vector<int> values(64);
  fill<<<1, 64>>>(values.data());
  CHECK(values[0] == 0);
}
CASE(pinned_overrun) {
  int values[64] = {};
  OK(hipHostRegister(values, 32 * sizeof(int), 0));
  fill<<<1, 64>>>(values);
  CHECK(values[31] == 1 && values[32] == 0);
}

__global__ void no_wait(int* values) {
  int value;
#ifdef __GFX11__
  asm volatile("global_load_b32 %0, %1, off" : "=&v"(value) : "v"(values));
#else
  asm volatile("global_load_dword %0, %1, off" : "=&v"(value) : "v"(values));
#endif
  values[1] = 3 * value;  // missing_wait: read-before-load
}
CASE(missing_wait) { no_wait<<<1, 1>>>(on_device(counting(2))); }

__global__ void insist(int value) { assert(value == 1); }
CASE(assertion) {
  insist<<<1, 1>>>(2);
  CHECK(hipDeviceSynchronize() == hipErrorAssert);
}

CASE(long_copy) {
  int *values = on_device(counting(4)), back[5] = {9};
  CHECK(hipMemcpy(back, values, sizeof(back), hipMemcpyDeviceToHost) == hipErrorInvalidValue);  // long_copy: bad-copy
  CHECK(back[0] == 9);
}
CASE(wild_copy) {
  CHECK(hipMemcpy((void*)16, on_device(counting(4)), 4, hipMemcpyDeviceToHost) != hipSuccess);  // wild_copy: bad-copy
}
const int constants[4] = {1, 2, 3, 4};
CASE(copy_to_constant) {
  CHECK(hipMemcpy((void*)constants, on_device(counting(4)), 16, hipMemcpyDefault) != hipSuccess);  // copy_to_constant: bad-copy
}
__device__ int first[4], second[4];
CASE(long_fill_of_variable) {
  void* address;
  OK(hipGetSymbolAddress(&address, first));
  CHECK(hipMemset(address, 0, 20) == hipErrorInvalidValue);  // long_fill_of_variable: bad-copy
  OK(hipGetSymbolAddress(&address, second));
}
CASE(freed_fill) {
  int* values;
  OK(hipMallocManaged(&values, 4));
  OK(hipFree(values));
  CHECK(hipMemset(values, 0, 4) == hipErrorInvalidValue);  // freed_fill: bad-copy
}
CASE(double_free) {
  int* values = on_device(counting(4));
  OK(hipFree(values));
  CHECK(hipFree(values) == hipErrorInvalidValue);  // double_free: bad-free
}

__global__ void __launch_bounds__(64) small() {}
CASE(large_block) {
  small<<<1, 128>>>();  // large_block: bad-launch
  CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
}
CASE(destroyed_stream) {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipStreamDestroy(stream));
  small<<<1, 64, 0, stream>>>();  // destroyed_stream: bad-launch
}
CASE(large_cooperation) {
  CHECK(hipLaunchCooperativeKernel((const void*)small, dim3(1 << 20), dim3(64), nullptr, 0, nullptr) ==  // large_cooperation: bad-launch
        hipErrorCooperativeLaunchTooLarge);
}

CASE(crash) {
  fill<<<1, 64>>>(on_device(counting(64)));
  abort();
}
