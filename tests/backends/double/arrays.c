// The device's memory, as the double's libraries read and write it.
#include <stdlib.h>
#include <string.h>

#include "tests/backends/double/inside.h"

static size_t bytes_of(array x) { return (size_t)x.count * kerf_dtype_size(x.dtype); }

array array_at(const void *at, kerf_dtype dtype, int64_t count) {
  array x = {(void *)at, dtype, count};
  DEMAND(is_on_device(at, bytes_of(x)) && (uintptr_t)at % kerf_dtype_size(dtype) == 0);
  return x;
}

static void *read_bytes(array x) {
  void *bytes = malloc(bytes_of(x));
  DEMAND(bytes);
  must(kerf_device_read(backing(), bytes, x.at, bytes_of(x)));
  return bytes;
}

double *fetch(array x) {
  void *bytes = read_bytes(x);
  double *values = calloc((size_t)x.count, sizeof *values);
  DEMAND(values);
  for (int64_t i = 0; i < x.count; i++)
    values[i] = kerf_scalar_convert(x.dtype, kerf_load(x.dtype, bytes, i), KERF_F64).f;
  free(bytes);
  return values;
}

void deliver(const char *library, array x, double *values) {
  const char *wrong = getenv("KERF_DOUBLE_WRONG");
  if (wrong && strcmp(wrong, library) == 0) values[x.count / 2] += 1;
  void *bytes = read_bytes(x);
  for (int64_t i = 0; i < x.count; i++) kerf_store_double(x.dtype, bytes, i, values[i]);
  must(kerf_device_write(backing(), x.at, bytes, bytes_of(x)));
  free(bytes);
  free(values);
}
