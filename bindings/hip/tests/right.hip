// Programs with no fault. Each checks its own results.
#include "check.h"

#include <hip/hip_deprecated.h>
#include <ctime>
#include <fstream>
#include <iterator>
#include <thread>

extern "C" __global__ void scale(int* values, int factor, int count) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) values[at] *= factor;
}

struct Reversal {
  char unused;
  const int* from;
  int* to;
};

__global__ void reverse(Reversal job) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = job.from[threadIdx.x];
  __syncthreads();
  job.to[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

CASE(launches) {
  int *values = on_device(counting(1000)), factor = 3, count = 1000;
  scale<<<4, 256>>>(values, 2, count);
  void* list[] = {&values, &factor, &count};
  OK(hipLaunchKernel((const void*)scale, dim3(8), dim3(128), list, 0, nullptr));
  CHECK(on_host(values, count) == counting(count, 6));
  reverse<<<1, 256, 1024, hipStreamPerThread>>>({0, values, values + 256});
  CHECK(on_host(values + 256, 2) == (std::vector{255 * 6, 254 * 6}));
  OK(hipGetLastError());
  OK(hipFree(values));
}

__managed__ int managed_numbers[2] = {5, 6};

__global__ void follow(int** table) { table[threadIdx.x][1] += managed_numbers[0]; }

CASE(host_memory) {
  int **table, own[2] = {};
  OK(hipMallocManaged(&table, 3 * sizeof(int*)));
  OK(hipHostMalloc(&table[0], sizeof(own)));
  OK(hipHostRegister(table[1] = own, sizeof(own), 0));
  table[0][1] = 1, table[2] = managed_numbers;
  follow<<<1, 3>>>(table);
  OK(hipDeviceSynchronize());
  CHECK(table[0][1] == 6 && own[1] == 5 && managed_numbers[1] == 11);

  hipPointerAttribute_t found;
  OK(hipPointerGetAttributes(&found, table + 1));
  CHECK(found.type == hipMemoryTypeManaged && found.isManaged);
  OK(hipPointerGetAttributes(&found, on_device(counting(1))));
  CHECK(found.type == hipMemoryTypeDevice && !found.hostPointer);
  OK(hipHostUnregister(own));
  OK(hipHostFree(table[0]));
  OK(hipFree(table));
}

CASE(copies) {
  char *rows, text[] = "abcdef", back[] = "........";
  size_t pitch;
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipMallocPitch((void**)&rows, &pitch, 4, 2));
  OK(hipMemset2DAsync(rows, pitch, '-', 4, 2, stream));
  OK(hipMemcpy2DAsync(rows + 1, pitch, text, 3, 2, 2, hipMemcpyHostToDevice, stream));
  OK(hipMemsetD8(rows + pitch, '+', 1));
  OK(hipMemcpy2D(back, 4, rows, pitch, 4, 2, hipMemcpyDefault));
  OK(hipLaunchHostFunc(stream, [](void* first) { *(char*)first = '!'; }, back));
  CHECK(std::string(back) == "!ab-+de-");
  OK(hipStreamDestroy(stream));
  CHECK(hipStreamSynchronize(stream) == hipErrorInvalidHandle);
  CHECK(hipMalloc(&rows, size_t(1) << 50) == hipErrorOutOfMemory && !rows);
}

__constant__ int weights[2];
__device__ int total = 100;

__global__ void weigh(int* same_total) { atomicAdd(threadIdx.x ? &total : same_total, weights[threadIdx.x]); }
__global__ void copy_weight(int* out) { *out = weights[1]; }

CASE(variables) {
  int given[] = {20, 3}, sum, *address;
  OK(hipMemcpyToSymbol(weights, given, sizeof(given)));
  OK(hipGetSymbolAddress((void**)&address, total));
  weigh<<<1, 2>>>(address);
  OK(hipMemcpyFromSymbol(&sum, total, sizeof(sum)));
  CHECK(sum == 123);
  copy_weight<<<1, 1>>>(on_device(counting(1)));
}

// Its second argument is the path of this file's device code.
CASE(modules) {
  std::ifstream file(arguments[2]);
  std::string image(std::istreambuf_iterator<char>(file), {});
  struct {
    int *values, factor, count;
  } packed{on_device(counting(64)), 2, 64};
  size_t size = sizeof(packed);
  void* list[] = {&packed.values, &packed.factor, &packed.count};
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};

  for (bool is_file : {true, false}) {
    hipModule_t module;
    hipFunction_t function;
    OK(is_file ? hipModuleLoad(&module, arguments[2]) : hipModuleLoadData(&module, image.data()));
    CHECK(hipModuleGetFunction(&function, module, "absent") == hipErrorNotFound);
    OK(hipModuleGetFunction(&function, module, "scale"));
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, is_file ? list : nullptr, is_file ? nullptr : extra));
    OK(hipModuleUnload(module));
    int registers;
    CHECK(hipFuncGetAttribute(&registers, HIP_FUNC_ATTRIBUTE_NUM_REGS, function) != hipSuccess);
  }
  CHECK(on_host(packed.values, 64) == counting(64, 4));
}

extern "C" __device__ void __ockl_grid_sync();

__global__ void take_from_next(int* values) {
  int next = values[(blockIdx.x + 1) % gridDim.x];
  __ockl_grid_sync();
  if (threadIdx.x == 0) values[blockIdx.x] = next;
}

CASE(cooperative) {
  int* values = on_device(counting(4));
  void* list[] = {&values};
  OK(hipLaunchCooperativeKernel((const void*)take_from_next, dim3(4), dim3(128), list, 0, nullptr));
  CHECK(on_host(values, 4) == (std::vector{1, 2, 3, 0}));
}

CASE(threads) {
  std::vector<std::thread> threads;
  for (int factor = 2; factor < 6; factor++) {
    threads.emplace_back([factor] {
      for (int round = 0; round < 20; round++) {
        int* values = on_device(counting(300));
        scale<<<3, 128>>>(values, factor, 300);
        CHECK(on_host(values, 300) == counting(300, factor));
        OK(hipFree(values));
      }
    });
  }
  for (auto& thread : threads) thread.join();
}

CASE(bandwidth) {
  const int count = 1 << 22;
  int* values = on_device(counting(count));
  hipEvent_t start, end;
  float milliseconds;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&end));
  OK(hipEventRecord(start));
  scale<<<count / 256, 256>>>(values, 2, count);
  OK(hipEventRecord(end));
  OK(hipEventElapsedTime(&milliseconds, start, end));
  printf("%f\n", 1000 * milliseconds);
}

template <typename Properties> void print(const Properties& it) {
  printf("%s %s %d.%d %d %d %zu %d %d %d %d %d\n", it.name, it.gcnArchName, it.major, it.minor, it.warpSize,
         it.multiProcessorCount, it.sharedMemPerBlock, it.maxThreadsPerBlock, it.maxThreadsPerMultiProcessor, it.clockRate,
         it.cooperativeLaunch, it.arch.hasDoubles - it.arch.hasDynamicParallelism);
}

CASE(properties) {
  hipDeviceProp_t now;
  hipDeviceProp_tR0000 of_hip_5;
  OK(hipGetDeviceProperties(&now, 0));
  OK(hipGetDevicePropertiesR0000(&of_hip_5, 0));
  print(now);
  print(of_hip_5);
  int lanes, resident;
  OK(hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0));
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&resident, reverse, 256, 32 << 10));
  CHECK(lanes == now.warpSize && resident == int(now.maxSharedMemoryPerMultiProcessor >> 15));
  CHECK(hipSetDevice(1) == hipErrorInvalidDevice && hipPeekAtLastError() == hipErrorInvalidDevice);
  CHECK(std::string(hipGetErrorName(hipGetLastError())) == "hipErrorInvalidDevice" && hipGetLastError() == hipSuccess);
}

__global__ void greet(const char* name) { printf("%s %d: %5.2f %#llx\n", name, int(threadIdx.x), threadIdx.x / 4.0, 1ull << 40); }

CASE(printing) {
  std::string name(70, 'x');
  printf("before\n");
  greet<<<1, 2>>>(on_device(std::vector(name.c_str(), name.c_str() + name.size() + 1)));
}

CASE(unsupported) {
  hipGraph_t graph;
  for (int round = 0; round < 2; round++) CHECK(hipGraphCreate(&graph, 0) == hipErrorNotSupported);
  exit(7);
}

// It needs no barrier while a workgroup is one wave.
__global__ void swap_in_wave(int* values) {
  __shared__ volatile int tile[1024];
  tile[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = tile[(threadIdx.x + 1) % blockDim.x];
}

CASE(one_wave) {
  int* values = on_device(counting(32));
  swap_in_wave<<<1, 32>>>(values);
  CHECK(on_host(values, 2) == (std::vector{1, 2}));
}

// It is a measurement, and no test.
CASE(small_launches) {
  const int rounds = 1000;
  int* values = on_device(counting(256));
  scale<<<1, 256>>>(values, 1, 256);
  clock_t start = clock();
  for (int round = 0; round < rounds; round++) scale<<<1, 256>>>(values, 1, 256);
  printf("%.3f ms of CPU time for each launch\n", 1e3 * (clock() - start) / CLOCKS_PER_SEC / rounds);
}
