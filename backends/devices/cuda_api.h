// The parts of the CUDA driver, NVRTC and cuBLAS that kerf uses. All are in CUDA 11.4 and later.
// An enum of theirs is an `unsigned` here, or an `int` if it has negative values.
#ifndef KERF_BACKENDS_DEVICES_CUDA_API_H
#define KERF_BACKENDS_DEVICES_CUDA_API_H

#include <stddef.h>

typedef unsigned long long CUdeviceptr;
typedef struct CUuuid_st CUuuid;  // 16 bytes.
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct _nvrtcProgram *nvrtcProgram;
typedef struct cublasContext *cublasHandle_t;

// clang-format off
#define KERF_CUDA_FUNCTIONS(F) \
  F(unsigned, cuInit, , (unsigned)) \
  F(unsigned, cuDriverGetVersion, , (int *)) \
  F(unsigned, cuGetErrorName, , (unsigned, const char **)) \
  F(unsigned, cuGetErrorString, , (unsigned, const char **)) \
  F(unsigned, cuDeviceGetCount, , (int *)) \
  F(unsigned, cuDeviceGet, , (int *, int)) \
  F(unsigned, cuDeviceGetName, , (char *, int, int)) \
  F(unsigned, cuDeviceGetPCIBusId, , (char *, int, int)) \
  F(unsigned, cuDeviceGetUuid, _v2, (CUuuid *, int)) \
  F(unsigned, cuDeviceGetAttribute, , (int *, unsigned, int)) \
  F(unsigned, cuDeviceTotalMem, _v2, (size_t *, int)) \
  F(unsigned, cuDevicePrimaryCtxRetain, , (CUcontext *, int)) \
  F(unsigned, cuDevicePrimaryCtxRelease, _v2, (int)) \
  F(unsigned, cuCtxPushCurrent, _v2, (CUcontext)) \
  F(unsigned, cuCtxPopCurrent, _v2, (CUcontext *)) \
  F(unsigned, cuMemAlloc, _v2, (CUdeviceptr *, size_t)) \
  F(unsigned, cuMemFree, _v2, (CUdeviceptr)) \
  F(unsigned, cuMemHostAlloc, , (void **, size_t, unsigned)) \
  F(unsigned, cuMemFreeHost, , (void *)) \
  F(unsigned, cuMemcpyHtoDAsync, _v2, (CUdeviceptr, const void *, size_t, CUstream)) \
  F(unsigned, cuMemcpyDtoHAsync, _v2, (void *, CUdeviceptr, size_t, CUstream)) \
  F(unsigned, cuStreamCreate, , (CUstream *, unsigned)) \
  F(unsigned, cuStreamDestroy, _v2, (CUstream)) \
  F(unsigned, cuStreamWaitEvent, , (CUstream, CUevent, unsigned)) \
  F(unsigned, cuStreamSynchronize, , (CUstream)) \
  F(unsigned, cuStreamBeginCapture, _v2, (CUstream, unsigned)) \
  F(unsigned, cuStreamEndCapture, , (CUstream, CUgraph *)) \
  F(unsigned, cuGraphInstantiateWithFlags, , (CUgraphExec *, CUgraph, unsigned long long)) \
  F(unsigned, cuGraphDestroy, , (CUgraph)) \
  F(unsigned, cuGraphLaunch, , (CUgraphExec, CUstream)) \
  F(unsigned, cuGraphExecDestroy, , (CUgraphExec)) \
  F(unsigned, cuEventCreate, , (CUevent *, unsigned)) \
  F(unsigned, cuEventRecord, , (CUevent, CUstream)) \
  F(unsigned, cuEventQuery, , (CUevent)) \
  F(unsigned, cuEventDestroy, _v2, (CUevent)) \
  F(unsigned, cuModuleLoadData, , (CUmodule *, const void *)) \
  F(unsigned, cuModuleGetFunction, , (CUfunction *, CUmodule, const char *)) \
  F(unsigned, cuModuleUnload, , (CUmodule)) \
  F(unsigned, cuLaunchKernel, , (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, CUstream, void **, void **))

#define KERF_NVRTC_FUNCTIONS(F) \
  F(const char *, nvrtcGetErrorString, , (unsigned)) \
  F(unsigned, nvrtcVersion, , (int *, int *)) \
  F(unsigned, nvrtcGetNumSupportedArchs, , (int *)) \
  F(unsigned, nvrtcGetSupportedArchs, , (int *)) \
  F(unsigned, nvrtcCreateProgram, , (nvrtcProgram *, const char *, const char *, int, \
      const char *const *, const char *const *)) \
  F(unsigned, nvrtcDestroyProgram, , (nvrtcProgram *)) \
  F(unsigned, nvrtcCompileProgram, , (nvrtcProgram, int, const char *const *)) \
  F(unsigned, nvrtcGetProgramLogSize, , (nvrtcProgram, size_t *)) \
  F(unsigned, nvrtcGetProgramLog, , (nvrtcProgram, char *)) \
  F(unsigned, nvrtcGetCUBINSize, , (nvrtcProgram, size_t *)) \
  F(unsigned, nvrtcGetCUBIN, , (nvrtcProgram, char *)) \
  F(unsigned, nvrtcGetPTXSize, , (nvrtcProgram, size_t *)) \
  F(unsigned, nvrtcGetPTX, , (nvrtcProgram, char *))

#define KERF_CUBLAS_FUNCTIONS(F) \
  F(const char *, cublasGetStatusName, , (unsigned)) \
  F(unsigned, cublasCreate, _v2, (cublasHandle_t *)) \
  F(unsigned, cublasDestroy, _v2, (cublasHandle_t)) \
  F(unsigned, cublasSetStream, _v2, (cublasHandle_t, CUstream)) \
  F(unsigned, cublasSetWorkspace, _v2, (cublasHandle_t, void *, size_t)) \
  F(unsigned, cublasGemmEx, , (cublasHandle_t, unsigned, unsigned, int, int, int, const void *, \
      const void *, unsigned, int, const void *, unsigned, int, const void *, void *, unsigned, \
      int, unsigned, int)) \
  F(unsigned, cublasGemmStridedBatchedEx, , (cublasHandle_t, unsigned, unsigned, int, int, int, \
      const void *, const void *, unsigned, int, long long, const void *, unsigned, int, \
      long long, const void *, void *, unsigned, int, long long, int, unsigned, int))

// Each becomes a constant whose name has KERF_ in front.
#define KERF_CUDA_CONSTANTS(C) \
  C(CUDA_ERROR_OUT_OF_MEMORY, 2) C(CUDA_ERROR_NO_DEVICE, 100) C(CUDA_ERROR_NOT_READY, 600) \
  C(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) C(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  C(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  C(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  C(CU_STREAM_NON_BLOCKING, 1) C(CU_EVENT_DISABLE_TIMING, 2) C(CU_MEMHOSTALLOC_PORTABLE, 1) \
  C(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1) \
  C(CUDA_R_32F, 0) C(CUDA_R_16F, 2) C(CUDA_R_16BF, 14) C(CUBLAS_OP_N, 0) C(CUBLAS_OP_T, 1) \
  C(CUBLAS_COMPUTE_32F, 68) C(CUBLAS_GEMM_DEFAULT, -1) C(CUBLAS_STATUS_ALLOC_FAILED, 3)
// clang-format on

// What NVIDIA advises for cuBLAS on an H100. The libraries share it, since they share a stream.
enum { KERF_WORKSPACE_BYTES = 32 << 20 };

#define KERF_CUDA_ENUMERATOR(name, value) KERF_##name = (value),
enum { KERF_CUDA_CONSTANTS(KERF_CUDA_ENUMERATOR) };

#endif
