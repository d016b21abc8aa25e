// A kernel that calls a function, and one whose inline assembly lacks a wait. It needs no header.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

__device__ const float table[4] = {1, 2, 3, 4};
__device__ __attribute__((noinline)) float twice(const float *p) { return 2 * *p; }

template <int N> __global__ void scale(float *y, const float *x, int n) {
  int i = __builtin_amdgcn_workitem_id_x();
  if (i < n) y[i] = twice(x + i) * table[n & N];
}
template __global__ void scale<3>(float *, const float *, int);

__global__ void stale(float *y) {
  float v;
  asm volatile("global_load_dword %0, %1, off" : "=v"(v) : "v"(y));
  *y = v + 1;
}
