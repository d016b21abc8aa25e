// Calls, a table of constants, a variable, a pointer in data, and a loop that is long enough for a long branch.
__constant uint table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
__global uint counter = 7;
__global uint zeros[100];
__global uint *__global pointer = &zeros[3];

__attribute__((noinline)) static uint lookup(uint i) { return table[i & 7] + counter; }

__kernel void mix(__global uint *out, uint n) {
  uint sum = 0;
  for (uint i = 0; i < n; i++) {
    if (out[i] > 5) sum += lookup(sum + i) * out[i + 1] + out[sum] / (i + 3);
    out[i] = sum;
  }
  *pointer = sum;
}

__kernel void n(__global float *y, float a) { y[__builtin_amdgcn_workitem_id_x()] *= a; }
