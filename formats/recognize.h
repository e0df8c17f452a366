// Telling what a file is from its first bytes, so that a wrong file gets advice, not a parse error.
#ifndef KERF_FORMATS_RECOGNIZE_H
#define KERF_FORMATS_RECOGNIZE_H

#include "formats/file.h"

typedef enum kerf_file_kind {
  KERF_FILE_TEXT,
  KERF_FILE_SAFETENSORS,
  KERF_FILE_NPY,
  KERF_FILE_ONNX,
  KERF_FILE_ZIP,
  KERF_FILE_FOREIGN,  // Known, and never what kerf wants.
  KERF_FILE_BINARY    // Unknown.
} kerf_file_kind;

typedef struct kerf_recognition {
  kerf_file_kind kind;
  const char *advice;  // Of a foreign file: what it is and what to do, starting with "is".
} kerf_recognition;

KERF_MUST_USE kerf_status kerf_recognize(const kerf_file *file, kerf_recognition *out);

// Of a PyTorch checkpoint; it follows the file's name in a message.
extern const char kerf_pickle_advice[];

#endif
