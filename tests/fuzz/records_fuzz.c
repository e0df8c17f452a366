// Reads the data as lines, JSONL and CSV. Whatever comes out must be UTF-8.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/records/records.h"
#include "formats/tokenizer/unicode.h"
#include "tests/fuzz/fuzz.h"

static void read_all(const char *path, const char *format, const char *field, const char *id) {
  kerf_records *records;
  kerf_status status = kerf_records_open(
      &(kerf_records_options){path, format, KERF_NAMES(field), .id_field = id}, &records);
  for (kerf_record r; !status && !(status = kerf_records_next(records, &r)) && r.text.bytes;)
    if (kerf_utf8_valid_prefix(r.text.bytes, r.text.length) != r.text.length) abort();
  kerf_status_free(status);
  kerf_records_close(records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int descriptor = memfd_create("records", 0);
  if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size) abort();
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  read_all(path, "lines", NULL, NULL);
  for (int i = 0; i < 4; i++) read_all(path, i % 2 ? "jsonl" : "csv", "t", i / 2 ? "id" : NULL);
  close(descriptor);
  return 0;
}
