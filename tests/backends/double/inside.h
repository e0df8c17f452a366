// What the files of the double share.
#ifndef KERF_TESTS_BACKENDS_DOUBLE_INSIDE_H
#define KERF_TESTS_BACKENDS_DOUBLE_INSIDE_H

#include "backends/devices/device.h"
#include "backends/devices/nvidia_api.h"
#include "base/library.h"

#define DECLARE(result, name, suffix, parameters) result name##suffix parameters;
KERF_CUDA_FUNCTIONS(DECLARE)
KERF_NVRTC_FUNCTIONS(DECLARE)
KERF_CUBLAS_FUNCTIONS(DECLARE)
KERF_CUBLASLT_FUNCTIONS(DECLARE)
KERF_CUDNN_FUNCTIONS(DECLARE)

__attribute__((noreturn)) void breach(const char *function, const char *rule);
#define DEMAND(rule) ((rule) ? (void)0 : breach(__func__, #rule))
// Counts the call, and returns `error` from it if it is the one to fail.
bool should_fail(const char *function);
#define MAY_FAIL(error) \
  if (should_fail(__func__)) return error

struct CUctx_st {
  int users, objects;
};
int capability(void);  // Of its GPUs, as 90.
// Where the work is really done. NULL in a dry run.
kerf_device *backing(void);
void must(kerf_status status);
// These count an object of the current context, and check that it is used in that one.
void *new_object(size_t bytes);
void check_object(const void *object);
void free_object(void *object);
// Whether all those bytes lie in one allocation of the current context.
bool is_on_device(const void *address, size_t bytes);
// Queues a copy of `work`, which `run` gets in its turn.
void enqueue(CUstream stream, void (*run)(void *work), const void *work, size_t bytes);
bool is_capturing(void);
// Keeps work for the graph in hand. Without `run`, `work` points to an address that the graph uses.
void capture(CUstream stream, void (*run)(void *work), const void *work, size_t bytes);

typedef struct array {
  void *at;
  kerf_dtype dtype;
  int64_t count;
} array;
array array_at(const void *at, kerf_dtype dtype, int64_t count);  // It must be on the device.
double *fetch(array x);                                           // The caller frees it.
void deliver(const char *library, array x, double *values);       // Writes and frees them.

#endif
