#include "formats/recognize.h"

#include <string.h>

#include "base/shape.h"

enum { HEAD_BYTES = 4096 };

#define MLIR_BYTECODE_MAGIC "ML\xEFR"

const char kerf_pickle_advice[] =
    "is a Python pickle, as torch.save writes, which cannot be read without running its code; "
    "save the tensors with save_pretrained or safetensors.torch.save_file";
static const char utf16_advice[] = "is UTF-16 or UTF-32 text; save it as UTF-8";
static const char export_advice[] =
    "is a serialized jax.export; write its text in Python: "
    "jax.export.deserialize(data).mlir_module()";
static const char saved_model_advice[] =
    "is a TensorFlow SavedModel; export the function as MLIR text (see docs/models.md)";

#define AT(offset, magic) offset, sizeof(magic) - 1, magic
static const struct {
  size_t offset, length;
  const char *magic;
  kerf_recognition found;
} signatures[] = {
    {AT(0, "\x93NUMPY"), {KERF_FILE_NPY}},
    {AT(0, "PK\3\4"), {KERF_FILE_ZIP}},
    {AT(0, "PK\5\6"), {KERF_FILE_ZIP}},
    {AT(0, "version https://git-lfs"),
     {KERF_FILE_FOREIGN, "is a Git LFS pointer, not the file itself; run `git lfs pull`"}},
    {AT(0, MLIR_BYTECODE_MAGIC),
     {KERF_FILE_FOREIGN,
      "is MLIR bytecode, and kerf reads MLIR text; save the module as text, with str(module) in "
      "Python or with `stablehlo-translate --deserialize`"}},
    {AT(4, "TFL3"),
     {KERF_FILE_FOREIGN,
      "is a TensorFlow Lite flatbuffer; export the model as MLIR text (see docs/models.md)"}},
    {AT(0, "GGUF"),
     {KERF_FILE_FOREIGN, "is a GGUF file, which kerf does not read; use the model's safetensors"}},
    {AT(0, "\x89HDF"),
     {KERF_FILE_FOREIGN, "is an HDF5 file, which kerf does not read; save it as safetensors"}},
    {AT(0, "\x1F\x8B"), {KERF_FILE_FOREIGN, "is compressed with gzip; unpack it first"}},
    {AT(0, "\xFF\xFE"), {KERF_FILE_FOREIGN, utf16_advice}},
    {AT(0, "\xFE\xFF"), {KERF_FILE_FOREIGN, utf16_advice}},
    {AT(0, "\x08\x01\x12"), {KERF_FILE_FOREIGN, saved_model_advice}},
};

// It has no magic number: a length that fits 32 bits, and then a JSON object.
static bool is_safetensors(const unsigned char *head, size_t size) {
  return size > 8 && memcmp(head + 4, "\0\0\0\0{", 5) == 0;
}

// A protocol buffer that starts with its IR version, and goes on with a field of a model.
static bool is_onnx(const unsigned char *head, size_t size) {
  return size > 2 && head[0] == 0x08 && head[1] < 32 && head[2] >> 3 >= 2 && head[2] >> 3 <= 8;
}

static kerf_recognition recognize_head(const unsigned char *head, size_t size) {
  if (size == 0) return (kerf_recognition){KERF_FILE_FOREIGN, "is empty"};
  if (is_safetensors(head, size)) return (kerf_recognition){KERF_FILE_SAFETENSORS};
  for (size_t i = 0; i < KERF_COUNT(signatures); i++)
    if (size >= signatures[i].offset + signatures[i].length &&
        memcmp(head + signatures[i].offset, signatures[i].magic, signatures[i].length) == 0)
      return signatures[i].found;

  bool has_nul = memchr(head, 0, size);
  const char *advice = NULL;
  if (size > 2 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5 && head[2] != 0)
    advice = kerf_pickle_advice;
  else if (is_onnx(head, size))
    return (kerf_recognition){KERF_FILE_ONNX};
  else if (has_nul && memmem(head, size, MLIR_BYTECODE_MAGIC, 4))
    advice = export_advice;  // A flatbuffer, with the module near its start.
  if (advice) return (kerf_recognition){KERF_FILE_FOREIGN, advice};
  return (kerf_recognition){has_nul ? KERF_FILE_BINARY : KERF_FILE_TEXT};
}

kerf_status kerf_recognize(const kerf_file *file, kerf_recognition *out) {
  unsigned char head[HEAD_BYTES];
  int64_t size = kerf_min(file->size, HEAD_BYTES);
  KERF_TRY(kerf_file_read(file, 0, head, size));
  *out = recognize_head(head, size);
  return NULL;
}
