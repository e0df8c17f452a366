// The real cuDNN and cuBLASLt, where they are installed, with no GPU. cuDNN plans for an H100 that
// it is told about; the folder no_gpu/ has the driver that lets it.
#include <string.h>

#include "backends/devices/cublaslt.h"
#include "backends/devices/cudnn.h"
#include "backends/gpu/examples.h"
#include "tests/support/test.h"

#ifndef HAS_DRIVER_STUB
#define HAS_DRIVER_STUB 0
#endif

enum { NEWEST_DRIVER = 14000 };

static const char h100[] =
    "{\"deviceVer\":900,\"driverVer\":13000,\"deviceName\":\"NVIDIA H100 80GB HBM3\","
    "\"cudaDeviceId\":0,\"pciDeviceId\":0,\"maxGridSize\":[2147483647,65535,65535],"
    "\"maxBlockSize\":[1024,1024,64],\"regsPerBlock\":65536,\"multiProcessorCount\":132,"
    "\"warpSize\":32,\"maxSharedMemoryPerBlock\":49152,\"maxSharedMemoryPerBlockOptin\":232448,"
    "\"reservedSharedMemoryPerBlock\":1024,\"maxRegistersPerSM\":65536,\"maxCtasPerSM\":32,"
    "\"maxThreadsPerBlock\":1024,\"maxThreadsPerSM\":2048,\"isTccDriver\":0,"
    "\"supportCoopLaunch\":1,\"totalGlobalMem\":85000000000,\"smClockRateKHz\":1980000,"
    "\"memClockRateKHz\":2619000,\"l2CacheSize\":52428800}";

static bool open_cudnn(kerf_cudnn *cudnn) {
  kerf_toolkit toolkit;
  for (int i = 0; HAS_DRIVER_STUB && kerf_toolkit_candidate(NEWEST_DRIVER, i, &toolkit); i++) {
    if (!kerf_cudnn_load(&toolkit, cudnn)) continue;
    REQUIRE(!cudnn->call.cudnnBackendCreateDescriptor(KERF_CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR,
                                                      &cudnn->description));
    REQUIRE(!cudnn->call.cudnnBackendSetAttribute(
        cudnn->description, KERF_CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, KERF_CUDNN_TYPE_CHAR,
        (int64_t)strlen(h100), h100));
    REQUIRE(!cudnn->call.cudnnBackendFinalize(cudnn->description));
    return true;
  }
  test_skip("cuDNN 9, or the toolkit's stub of the driver, is not installed");
  return false;
}

static bool has_engine(const kerf_cudnn *cudnn, const kerf_library_call *call) {
  kerf_cudnn_plan plan = {0};
  bool has = kerf_cudnn_choose(cudnn, call, &plan);
  kerf_cudnn_drop(cudnn, &plan);
  return has;
}

typedef struct model {
  kerf_dtype dtype;
  int64_t batch, m, n, key_heads, group, width;
  enum { UNMASKED, PADDED, PACKED } form;
} model;

// The three operands are columns of one product.
static kerf_library_call attention_of(model m) {
  int64_t row = m.key_heads * (m.group + 2) * m.width, out = m.key_heads * m.group * m.width;
  kerf_matrices queries = {{m.n * row, m.group * m.width, m.width}, row, 1};
  kerf_matrices keys = {{m.n * row, m.width}, row, 1};
  kerf_library_call call = {KERF_CALL_ATTENTION, m.dtype, 64};
  call.attention = (kerf_attention){kerf_plain_attention(1, 0.125),
                                    KERF_SHAPE(m.batch, m.key_heads, m.group),
                                    m.m,
                                    m.n,
                                    m.width,
                                    m.width,
                                    .operands = {queries, keys, keys},
                                    .out = {{m.m * out, m.group * m.width, m.width}, out, 1},
                                    .dtype = m.dtype};
  call.attention.attrs.has_mask = m.form == PADDED;
  call.attention.attrs.has_ranges = m.form == PACKED;
  CU_ASSERT(kerf_describe_heads(&call.attention, &call.heads));
  return call;
}

static void cudnn_plans_every_form_of_attention(void) {
  static const model models[] = {{KERF_BF16, 1, 128, 128, 12, 1, 64, UNMASKED},
                                 {KERF_BF16, 64, 512, 512, 12, 1, 64, PADDED},
                                 {KERF_BF16, 32, 1, 128, 12, 1, 64, PADDED},
                                 {KERF_F16, 16, 512, 512, 12, 1, 32, PACKED},
                                 {KERF_BF16, 1, 8192, 8192, 4, 2, 128, PACKED}};
  kerf_cudnn cudnn = {0};
  if (!open_cudnn(&cudnn)) return;
  for (size_t i = 0; i < KERF_COUNT(models); i++) {
    kerf_library_call call = attention_of(models[i]);
    CU_ASSERT(has_engine(&cudnn, &call));
    CU_ASSERT(has_engine(&cudnn, &kerf_example_of(&test_arena, &call)->call));
  }
  kerf_library_call odd = attention_of(models[0]);
  odd.attention.width = 26;
  CU_ASSERT_FALSE(has_engine(&cudnn, &odd));
  cudnn.call.cudnnBackendDestroyDescriptor(cudnn.description);
}

static void cudnn_plans_convolutions(void) {
  kerf_cudnn cudnn = {0};
  if (!open_cudnn(&cudnn)) return;
  kerf_library_call call = {KERF_CALL_CONVOLUTION, KERF_BF16, 64};
  call.convolution = (kerf_convolution){
      {32, 64, {1, 56, 56}, {1, 28, 28}, {1, 3, 3}, {1, 2, 2}, {0, 1, 1}, {1, 1, 1}, {1, 1, 1}},
      128,
      1};
  CU_ASSERT(has_engine(&cudnn, &call));
  CU_ASSERT(has_engine(&cudnn, &kerf_example_of(&test_arena, &call)->call));
  cudnn.call.cudnnBackendDestroyDescriptor(cudnn.description);
}

static void cublaslt_takes_the_descriptions(void) {
  kerf_toolkit toolkit;
  kerf_lt lt = {0};
  for (int i = 0; kerf_toolkit_candidate(NEWEST_DRIVER, i, &toolkit); i++) {
    if (!kerf_lt_load(&toolkit, &lt)) continue;
    kerf_library_call call = {
        KERF_CALL_GEMM,
        KERF_BF16,
        64,
        {KERF_BF16, 1, 4096, 768, 3072, {false, 768}, {true, 768}, true, true, KERF_TANH_GELU}};
    kerf_lt_plan plan = {0};
    REQUIRE_OK(kerf_lt_describe(&lt, &call, &plan));
    kerf_lt_drop(&lt, &plan);
    return;
  }
  test_skip("cuBLASLt is not installed");
}

TEST_MAIN(TEST(cudnn_plans_every_form_of_attention), TEST(cudnn_plans_convolutions),
          TEST(cublaslt_takes_the_descriptions))
