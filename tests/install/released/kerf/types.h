// The declarations of this header as they were released. Never change them.
#ifndef KERF_TYPES_H
#define KERF_TYPES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
typedef enum kerf_code {
  KERF_OK = 0,
  KERF_CHECK_FAILED,
  KERF_INVALID,
  KERF_UNSUPPORTED,
  KERF_NO_MEMORY,
  KERF_SYSTEM,
  KERF_COMM,
  KERF_INTERNAL
} kerf_code;
typedef struct kerf_error *kerf_status;
kerf_code kerf_status_code(kerf_status status);
const char *kerf_status_message(kerf_status status);
void kerf_status_free(kerf_status status);
kerf_status kerf_status_new(kerf_code code, const char *message);
typedef enum kerf_dtype {
  KERF_BOOL,
  KERF_I8,
  KERF_I16,
  KERF_I32,
  KERF_I64,
  KERF_U8,
  KERF_U16,
  KERF_U32,
  KERF_U64,
  KERF_F16,
  KERF_BF16,
  KERF_F32,
  KERF_F64,
  KERF_DTYPE_COUNT
} kerf_dtype;
size_t kerf_dtype_size(kerf_dtype dtype);
const char *kerf_dtype_name(kerf_dtype dtype);
enum { KERF_MAX_RANK = 12, KERF_DYNAMIC = -1 };
typedef struct kerf_shape {
  int rank;
  int64_t dims[KERF_MAX_RANK];
} kerf_shape;
typedef struct kerf_type {
  kerf_dtype dtype;
  kerf_shape shape;
} kerf_type;
size_t kerf_type_bytes(const kerf_type *type);
typedef struct kerf_box {
  int64_t start[KERF_MAX_RANK];
  kerf_shape shape;
} kerf_box;
typedef struct kerf_tensor {
  kerf_type type;
  void *data;
} kerf_tensor;
typedef struct kerf_notifier {
  void (*notify)(void *context, const char *message);
  void *context;
} kerf_notifier;
#ifdef __cplusplus
}
#endif
#endif
