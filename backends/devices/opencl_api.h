// The part of OpenCL 1.2 that kerf uses.
#ifndef KERF_BACKENDS_DEVICES_OPENCL_API_H
#define KERF_BACKENDS_DEVICES_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

#define KERF_CL_QUERY uint32_t, size_t, void *, size_t *
#define KERF_CL_EVENTS uint32_t, const cl_event *, cl_event *

// clang-format off
#define KERF_OPENCL_FUNCTIONS(F) \
  F(int, clGetPlatformIDs, , (uint32_t, cl_platform_id *, uint32_t *)) \
  F(int, clGetPlatformInfo, , (cl_platform_id, KERF_CL_QUERY)) \
  F(int, clGetDeviceIDs, , (cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *)) \
  F(int, clGetDeviceInfo, , (cl_device_id, KERF_CL_QUERY)) \
  F(cl_context, clCreateContext, , (const intptr_t *, uint32_t, const cl_device_id *, \
      void (*)(const char *, const void *, size_t, void *), void *, int *)) \
  F(int, clReleaseContext, , (cl_context)) \
  F(cl_command_queue, clCreateCommandQueue, , (cl_context, cl_device_id, uint64_t, int *)) \
  F(int, clReleaseCommandQueue, , (cl_command_queue)) \
  F(int, clFlush, , (cl_command_queue)) \
  F(int, clFinish, , (cl_command_queue)) \
  F(cl_mem, clCreateBuffer, , (cl_context, uint64_t, size_t, void *, int *)) \
  F(int, clReleaseMemObject, , (cl_mem)) \
  F(void *, clEnqueueMapBuffer, , (cl_command_queue, cl_mem, uint32_t, uint64_t, size_t, size_t, \
      KERF_CL_EVENTS, int *)) \
  F(int, clEnqueueUnmapMemObject, , (cl_command_queue, cl_mem, void *, KERF_CL_EVENTS)) \
  F(int, clEnqueueReadBuffer, , (cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *, \
      KERF_CL_EVENTS)) \
  F(int, clEnqueueWriteBuffer, , (cl_command_queue, cl_mem, uint32_t, size_t, size_t, \
      const void *, KERF_CL_EVENTS)) \
  F(int, clEnqueueMarkerWithWaitList, , (cl_command_queue, KERF_CL_EVENTS)) \
  F(int, clGetEventInfo, , (cl_event, KERF_CL_QUERY)) \
  F(int, clReleaseEvent, , (cl_event)) \
  F(cl_program, clCreateProgramWithSource, , (cl_context, uint32_t, const char **, \
      const size_t *, int *)) \
  F(cl_program, clCreateProgramWithBinary, , (cl_context, uint32_t, const cl_device_id *, \
      const size_t *, const unsigned char **, int *, int *)) \
  F(int, clBuildProgram, , (cl_program, uint32_t, const cl_device_id *, const char *, \
      void (*)(cl_program, void *), void *)) \
  F(int, clGetProgramInfo, , (cl_program, KERF_CL_QUERY)) \
  F(int, clGetProgramBuildInfo, , (cl_program, cl_device_id, KERF_CL_QUERY)) \
  F(int, clReleaseProgram, , (cl_program)) \
  F(cl_kernel, clCreateKernel, , (cl_program, const char *, int *)) \
  F(int, clReleaseKernel, , (cl_kernel)) \
  F(int, clSetKernelArg, , (cl_kernel, uint32_t, size_t, const void *)) \
  F(int, clEnqueueNDRangeKernel, , (cl_command_queue, cl_kernel, uint32_t, const size_t *, \
      const size_t *, const size_t *, KERF_CL_EVENTS))

// Each becomes a constant whose name has KERF_ in front.
#define KERF_OPENCL_ERRORS(C) \
  C(CL_DEVICE_NOT_AVAILABLE, -2) C(CL_COMPILER_NOT_AVAILABLE, -3) \
  C(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4) C(CL_OUT_OF_RESOURCES, -5) C(CL_OUT_OF_HOST_MEMORY, -6) \
  C(CL_BUILD_PROGRAM_FAILURE, -11) C(CL_INVALID_VALUE, -30) C(CL_INVALID_COMMAND_QUEUE, -36) \
  C(CL_INVALID_BINARY, -42) C(CL_INVALID_BUILD_OPTIONS, -43) C(CL_INVALID_KERNEL_NAME, -46) \
  C(CL_INVALID_KERNEL_ARGS, -52) C(CL_INVALID_WORK_GROUP_SIZE, -54) C(CL_INVALID_BUFFER_SIZE, -61)
#define KERF_OPENCL_CONSTANTS(C) KERF_OPENCL_ERRORS(C) \
  C(CL_COMPLETE, 0) C(CL_PLATFORM_NAME, 0x902) C(CL_CONTEXT_PLATFORM, 0x1084) \
  C(CL_DEVICE_TYPE_CPU, 2) C(CL_DEVICE_TYPE_GPU, 4) C(CL_DEVICE_TYPE_ACCELERATOR, 8) \
  C(CL_DEVICE_TYPE, 0x1000) C(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002) \
  C(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) C(CL_DEVICE_MAX_CLOCK_FREQUENCY, 0x100c) \
  C(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) C(CL_DEVICE_SINGLE_FP_CONFIG, 0x101b) \
  C(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101f) C(CL_DEVICE_NAME, 0x102b) C(CL_DRIVER_VERSION, 0x102d) \
  C(CL_DEVICE_EXTENSIONS, 0x1030) C(CL_DEVICE_PLATFORM, 0x1031) \
  C(CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032) C(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023) \
  C(CL_DEVICE_PCI_BUS_INFO_KHR, 0x410f) C(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 128) \
  C(CL_MEM_READ_WRITE, 1) C(CL_MEM_ALLOC_HOST_PTR, 16) C(CL_MAP_READ, 1) C(CL_MAP_WRITE, 2) \
  C(CL_PROGRAM_BINARY_SIZES, 0x1165) C(CL_PROGRAM_BINARIES, 0x1166) \
  C(CL_PROGRAM_BUILD_LOG, 0x1183) C(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11d3)
// clang-format on

#define KERF_OPENCL_ENUMERATOR(name, value) KERF_##name = (value),
enum { KERF_OPENCL_CONSTANTS(KERF_OPENCL_ENUMERATOR) };

#endif
