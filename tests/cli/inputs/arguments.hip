// Kernels whose C++ names give the types of their arguments. `arguments.s` is the output of:
// clang-22 -x hip --offload-device-only --offload-arch=gfx950 -nogpuinc -nogpulib -O2 -S arguments.hip
#define __global__ __attribute__((global))
#define ITEM (__builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x())

__global__ void scale(float *x, float factor) { x[ITEM] *= factor; }

struct Empty {};
struct Pair { float a; int b; };
struct __half { unsigned short bits; };
template <typename T, unsigned N> struct HIP_vector_type { T data[N]; };
typedef float Floats __attribute__((ext_vector_type(4)));

template <typename T, int N, typename... Rest>
__global__ void mixed(const T *__restrict__, Empty, Pair, HIP_vector_type<T, N> *, Floats *, __half *, __bf16 *, void *, Rest...) {}
template __global__ void mixed<double, 2, _Float16, bool, long>(const double *, Empty, Pair, HIP_vector_type<double, 2> *, Floats *, __half *, __bf16 *, void *, _Float16, bool, long);
