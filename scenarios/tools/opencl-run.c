// Runs one OpenCL kernel on the host, as the reference for `wavesim run`.
//
//   opencl-run SOURCE.cl INCLUDE_DIR KERNEL REPEATS GRID_X GRID_Y GRID_Z GROUP_X GROUP_Y GROUP_Z ARGUMENT...
//
// An argument is `b:FILE` for a buffer or `v:FILE` for a value, with the raw bytes in FILE. Buffers are written
// back. It prints the CPU seconds that the fastest repeat took.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FIRST_ARGUMENT = 11, MOST_ARGUMENTS = 32 };

static void need(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "opencl-run: failed: %s\n", what);
    exit(1);
  }
}

#define TRY(call) need((call) == CL_SUCCESS, #call)

static char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  need(file && fseek(file, 0, SEEK_END) == 0, path);
  *size = (size_t)ftell(file);
  rewind(file);
  char *bytes = malloc(*size + 1);
  need(bytes && fread(bytes, 1, *size, file) == *size && fclose(file) == 0, path);
  return bytes;
}

int main(int argc, char **argv) {
  int count = argc - FIRST_ARGUMENT;
  need(count >= 0 && count <= MOST_ARGUMENTS, "the number of arguments");
  cl_platform_id platform;
  cl_device_id device;
  TRY(clGetPlatformIDs(1, &platform, NULL));
  TRY(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  size_t length, grid[3], group[3], sizes[MOST_ARGUMENTS];
  const char *source = read_file(argv[1], &length);
  char options[4096];
  snprintf(options, sizeof options, "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -I %s", argv[2]);
  cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
  TRY(clBuildProgram(program, 1, &device, options, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, argv[3], NULL);
  for (int axis = 0; axis < 3; axis++) {
    grid[axis] = strtoul(argv[5 + axis], NULL, 10);
    group[axis] = strtoul(argv[8 + axis], NULL, 10);
  }

  char **arguments = argv + FIRST_ARGUMENT, *bytes[MOST_ARGUMENTS];
  cl_mem buffers[MOST_ARGUMENTS] = {0};
  for (int at = 0; at < count; at++) {
    bytes[at] = read_file(arguments[at] + 2, &sizes[at]);
    if (arguments[at][0] == 'b') {
      buffers[at] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[at], bytes[at], NULL);
      TRY(clSetKernelArg(kernel, at, sizeof(cl_mem), &buffers[at]));
    } else {
      TRY(clSetKernelArg(kernel, at, sizes[at], bytes[at]));
    }
  }

  double fastest = INFINITY;
  for (int repeat = atoi(argv[4]); repeat > 0; repeat--) {
    clock_t start = clock();
    TRY(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, grid, group, 0, NULL, NULL));
    TRY(clFinish(queue));
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    fastest = seconds < fastest ? seconds : fastest;
  }
  for (int at = 0; at < count; at++) {
    if (buffers[at]) {
      TRY(clEnqueueReadBuffer(queue, buffers[at], CL_TRUE, 0, sizes[at], bytes[at], 0, NULL, NULL));
      FILE *file = fopen(arguments[at] + 2, "wb");
      need(file && fwrite(bytes[at], 1, sizes[at], file) == sizes[at] && fclose(file) == 0, arguments[at]);
    }
  }
  printf("%.9f\n", fastest);
}
