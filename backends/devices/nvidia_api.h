// The parts of cuBLASLt and cuDNN that kerf uses, declared as in cuda_api.h.
#ifndef KERF_BACKENDS_DEVICES_NVIDIA_API_H
#define KERF_BACKENDS_DEVICES_NVIDIA_API_H

#include <stdint.h>

#include "backends/devices/cuda_api.h"

typedef struct kerf_lt_heuristic {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  unsigned state;
  float waves;
  int reserved[4];
} kerf_lt_heuristic;

// NVIDIA's own structs have no tags, so only a test that has its header can use their names.
#ifndef KERF_HAS_NVIDIA_TYPES
typedef struct cublasLtContext *cublasLtHandle_t;
typedef void *cublasLtMatmulDesc_t, *cublasLtMatrixLayout_t, *cublasLtMatmulPreference_t;
typedef void cublasLtMatmulAlgo_t;
typedef kerf_lt_heuristic cublasLtMatmulHeuristicResult_t;
#endif
typedef struct cudnnContext *cudnnHandle_t;

// clang-format off
#define KERF_CUBLASLT_FUNCTIONS(F) \
  F(unsigned, cublasLtCreate, , (cublasLtHandle_t *)) \
  F(unsigned, cublasLtDestroy, , (cublasLtHandle_t)) \
  F(unsigned, cublasLtMatmulDescCreate, , (cublasLtMatmulDesc_t *, unsigned, unsigned)) \
  F(unsigned, cublasLtMatmulDescDestroy, , (cublasLtMatmulDesc_t)) \
  F(unsigned, cublasLtMatmulDescSetAttribute, , (cublasLtMatmulDesc_t, unsigned, const void *, \
      size_t)) \
  F(unsigned, cublasLtMatrixLayoutCreate, , (cublasLtMatrixLayout_t *, unsigned, uint64_t, \
      uint64_t, int64_t)) \
  F(unsigned, cublasLtMatrixLayoutDestroy, , (cublasLtMatrixLayout_t)) \
  F(unsigned, cublasLtMatmulPreferenceCreate, , (cublasLtMatmulPreference_t *)) \
  F(unsigned, cublasLtMatmulPreferenceDestroy, , (cublasLtMatmulPreference_t)) \
  F(unsigned, cublasLtMatmulPreferenceSetAttribute, , (cublasLtMatmulPreference_t, unsigned, \
      const void *, size_t)) \
  F(unsigned, cublasLtMatmulAlgoGetHeuristic, , (cublasLtHandle_t, cublasLtMatmulDesc_t, \
      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, \
      cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t *, \
      int *)) \
  F(unsigned, cublasLtMatmul, , (cublasLtHandle_t, cublasLtMatmulDesc_t, const void *, \
      const void *, cublasLtMatrixLayout_t, const void *, cublasLtMatrixLayout_t, const void *, \
      const void *, cublasLtMatrixLayout_t, void *, cublasLtMatrixLayout_t, \
      const cublasLtMatmulAlgo_t *, void *, size_t, CUstream))

#define KERF_CUDNN_FUNCTIONS(F) \
  F(const char *, cudnnGetErrorString, , (unsigned)) \
  F(unsigned, cudnnCreate, , (cudnnHandle_t *)) \
  F(unsigned, cudnnDestroy, , (cudnnHandle_t)) \
  F(unsigned, cudnnSetStream, , (cudnnHandle_t, CUstream)) \
  F(unsigned, cudnnBackendCreateDescriptor, , (unsigned, void **)) \
  F(unsigned, cudnnBackendDestroyDescriptor, , (void *)) \
  F(unsigned, cudnnBackendSetAttribute, , (void *, unsigned, unsigned, int64_t, const void *)) \
  F(unsigned, cudnnBackendGetAttribute, , (void *, unsigned, unsigned, int64_t, int64_t *, \
      void *)) \
  F(unsigned, cudnnBackendFinalize, , (void *)) \
  F(unsigned, cudnnBackendExecute, , (cudnnHandle_t, void *, void *))

#define KERF_CUBLASLT_CONSTANTS(C) \
  C(CUBLASLT_MATMUL_DESC_TRANSA, 3) C(CUBLASLT_MATMUL_DESC_TRANSB, 4) \
  C(CUBLASLT_MATMUL_DESC_EPILOGUE, 7) C(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8) \
  C(CUBLASLT_EPILOGUE_DEFAULT, 1) C(CUBLASLT_EPILOGUE_RELU, 2) C(CUBLASLT_EPILOGUE_BIAS, 4) \
  C(CUBLASLT_EPILOGUE_GELU, 32) C(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1) \
  C(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3) \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5) \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6) \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7) \
  C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8) C(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)

#define KERF_CUDNN_CONSTANTS(C) \
  C(CUDNN_DATA_FLOAT, 0) C(CUDNN_DATA_HALF, 2) C(CUDNN_DATA_BFLOAT16, 9) C(CUDNN_DATA_INT32, 4) \
  C(CUDNN_TYPE_HANDLE, 0) C(CUDNN_TYPE_DATA_TYPE, 1) C(CUDNN_TYPE_BOOLEAN, 2) \
  C(CUDNN_TYPE_INT64, 3) C(CUDNN_TYPE_FLOAT, 4) C(CUDNN_TYPE_VOID_PTR, 6) \
  C(CUDNN_TYPE_CONVOLUTION_MODE, 7) C(CUDNN_TYPE_HEUR_MODE, 8) \
  C(CUDNN_TYPE_BACKEND_DESCRIPTOR, 15) C(CUDNN_TYPE_CHAR, 24) C(CUDNN_CROSS_CORRELATION, 1) \
  C(CUDNN_HEUR_MODE_A, 3) C(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1) \
  C(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3) C(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4) \
  C(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5) \
  C(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10) \
  C(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15) C(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16) \
  C(CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17) C(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, 38) \
  C(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, 41) C(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100) \
  C(CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101) C(CUDNN_ATTR_CONVOLUTION_DILATIONS, 102) \
  C(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103) C(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104) \
  C(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105) C(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106) \
  C(CUDNN_ATTR_ENGINEHEUR_MODE, 200) C(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201) \
  C(CUDNN_ATTR_ENGINEHEUR_RESULTS, 202) C(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, 204) \
  C(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400) C(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401) \
  C(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402) C(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, 407) \
  C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700) \
  C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701) \
  C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702) \
  C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703) \
  C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704) \
  C(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705) C(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800) \
  C(CUDNN_ATTR_OPERATIONGRAPH_OPS, 801) C(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900) \
  C(CUDNN_ATTR_TENSOR_DATA_TYPE, 901) C(CUDNN_ATTR_TENSOR_DIMENSIONS, 902) \
  C(CUDNN_ATTR_TENSOR_STRIDES, 903) C(CUDNN_ATTR_TENSOR_UNIQUE_ID, 906) \
  C(CUDNN_ATTR_TENSOR_IS_BY_VALUE, 908) C(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC, 913) \
  C(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000) C(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001) \
  C(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003) C(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, 2702) \
  C(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, 2800) C(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, 2801) \
  C(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, 2802) C(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, 2803) \
  C(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, 2805) \
  C(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC, 2809) \
  C(CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, 2810)
// clang-format on

enum { KERF_CUBLASLT_CONSTANTS(KERF_CUDA_ENUMERATOR) KERF_CUDNN_CONSTANTS(KERF_CUDA_ENUMERATOR) };

#endif
