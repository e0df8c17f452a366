// Holds kerf's own declarations of OpenCL and CUDA to the real headers, where those are installed:
// each function's type and symbol, and each constant. And tries the real NVRTC.
#include <string.h>

#include "backends/devices/nvrtc.h"
#include "backends/devices/opencl_api.h"
#include "tests/support/test.h"

#define SPELLED(name) #name
#define CHECK_FUNCTION(result, name, suffix, parameters)                        \
  CU_ASSERT(__builtin_types_compatible_p(__typeof__(name), result parameters)); \
  CU_ASSERT_STRING_EQUAL(SPELLED(name), #name #suffix);
#define CHECK_CONSTANT(name, value) CU_ASSERT_EQUAL((long long)(name), value);

#if __has_include(<CL/cl_ext.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

static void opencl_is_as_declared(void) {
  KERF_OPENCL_FUNCTIONS(CHECK_FUNCTION)
  KERF_OPENCL_CONSTANTS(CHECK_CONSTANT)
}
#else
static void opencl_is_as_declared(void) { test_skip("the OpenCL headers are not installed"); }
#endif

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>) && __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

static void cuda_is_as_declared(void) {
  KERF_CUDA_FUNCTIONS(CHECK_FUNCTION)
  KERF_NVRTC_FUNCTIONS(CHECK_FUNCTION)
  KERF_CUBLAS_FUNCTIONS(CHECK_FUNCTION)
  KERF_CUDA_CONSTANTS(CHECK_CONSTANT)
}
#else
static void cuda_is_as_declared(void) { test_skip("the CUDA toolkit's headers are not installed"); }
#endif

#if __has_include(<cublasLt.h>) && __has_include(<cudnn.h>)
#include <cublasLt.h>
#include <cudnn.h>
#define KERF_HAS_NVIDIA_TYPES
#include "backends/devices/nvidia_api.h"

static void nvidias_libraries_are_as_declared(void) {
  KERF_CUBLASLT_FUNCTIONS(CHECK_FUNCTION)
  KERF_CUBLASLT_CONSTANTS(CHECK_CONSTANT)
  KERF_CUDNN_FUNCTIONS(CHECK_FUNCTION)
  KERF_CUDNN_CONSTANTS(CHECK_CONSTANT)
  CU_ASSERT_EQUAL(sizeof(kerf_lt_heuristic), sizeof(cublasLtMatmulHeuristicResult_t));
  CU_ASSERT_EQUAL(offsetof(kerf_lt_heuristic, state),
                  offsetof(cublasLtMatmulHeuristicResult_t, state));
  CU_ASSERT_EQUAL(CUBLASLT_EPILOGUE_GELU | CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_GELU_BIAS);
  CU_ASSERT_EQUAL(CUBLASLT_EPILOGUE_RELU | CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS);
}
#else
static void nvidias_libraries_are_as_declared(void) {
  test_skip("the headers of cuBLASLt and cuDNN are not installed");
}
#endif

static void the_real_nvrtc_gives_ptx_for_a_newer_gpu_and_refuses_an_ancient_one(void) {
  enum { DRIVER = 14000 };
  kerf_nvrtc nvrtc;
  kerf_status absent = kerf_nvrtc_open(DRIVER, 990, &nvrtc);
  if (absent) {
    test_skip(kerf_status_message(absent));
    kerf_status_free(absent);
    return;
  }
  kerf_binary ptx;
  REQUIRE_OK(
      kerf_nvrtc_compile(&nvrtc, &test_arena, "extern \"C\" __global__ void nothing() {}", &ptx));
  CU_ASSERT(strlen(ptx.data) + 1 == ptx.bytes && strstr(ptx.data, ".entry nothing"));
  EXPECT_ERROR(kerf_nvrtc_compile(&nvrtc, &test_arena, "nonsense;", &ptx), KERF_SYSTEM,
               "kerf.cu(1): error");
  EXPECT_ERROR(kerf_nvrtc_open(DRIVER, 20, &nvrtc), KERF_SYSTEM, "cannot compile for sm_20");
}

TEST_MAIN(TEST(opencl_is_as_declared), TEST(cuda_is_as_declared),
          TEST(nvidias_libraries_are_as_declared),
          TEST(the_real_nvrtc_gives_ptx_for_a_newer_gpu_and_refuses_an_ancient_one))
