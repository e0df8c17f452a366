// Errors, element types and tensors: the vocabulary of the API and of every layer beneath it.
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
  KERF_CHECK_FAILED,  // A model's own check did not hold.
  KERF_INVALID,       // Bad usage, or a file that is missing, unreadable or malformed.
  KERF_UNSUPPORTED,   // Valid input that kerf refuses by name, or input past a limit.
  KERF_NO_MEMORY,
  KERF_SYSTEM,   // The operating system refused, as on a full disk.
  KERF_COMM,     // A rank or a link failed, or went silent.
  KERF_INTERNAL  // A bug in kerf.
} kerf_code;

// NULL on success; else an error that the caller owns and passes to kerf_status_free.
typedef struct kerf_error *kerf_status;

kerf_code kerf_status_code(kerf_status status);
// The whole text: place, cause, source line with a caret, and context. No final newline.
// It lives as long as `status`.
const char *kerf_status_message(kerf_status status);
void kerf_status_free(kerf_status status);
// An error of the caller's own, for a callback or for kerf_session_agree. NULL for KERF_OK.
kerf_status kerf_status_new(kerf_code code, const char *message);

// A bool takes one byte, which holds 0 or 1.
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
const char *kerf_dtype_name(kerf_dtype dtype);  // As MLIR spells it: "i1", "ui8", "bf16".

enum {
  KERF_MAX_RANK = 12,
  KERF_DYNAMIC = -1  // In a function's signature only: a size or a rank that the inputs decide.
};

typedef struct kerf_shape {
  int rank;
  int64_t dims[KERF_MAX_RANK];
} kerf_shape;

typedef struct kerf_type {
  kerf_dtype dtype;
  kerf_shape shape;
} kerf_type;

size_t kerf_type_bytes(const kerf_type *type);

// Part of a tensor: the index of its first element, and its shape.
typedef struct kerf_box {
  int64_t start[KERF_MAX_RANK];
  kerf_shape shape;
} kerf_box;

// Dense and row-major. It does not own `data`.
typedef struct kerf_tensor {
  kerf_type type;
  void *data;
} kerf_tensor;

// Receives what the library would otherwise print: one line that is not an error.
typedef struct kerf_notifier {
  void (*notify)(void *context, const char *message);  // May be NULL.
  void *context;
} kerf_notifier;

// Lets the caller end a long job in good order. Every rank calls `should_stop` often, from any
// thread, starting once the model is loaded. If it returns other than 0 on any rank, the job stops.
typedef struct kerf_stopper {
  int (*should_stop)(void *context);  // May be NULL.
  void *context;
} kerf_stopper;

#ifdef __cplusplus
}
#endif
#endif
