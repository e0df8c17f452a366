// Lines of text from a file or a pipe, as UTF-8, in memory that only the longest line decides.
#ifndef KERF_FORMATS_RECORDS_LINES_H
#define KERF_FORMATS_RECORDS_LINES_H

#include <iconv.h>
#include <stdatomic.h>

#include "base/text.h"
#include "formats/records/unpack.h"
#include "formats/tokenizer/tokenizer.h"

enum { KERF_LINES_BLOCK = 64 << 10 };

typedef enum kerf_line_end {
  KERF_LINE_END_UNKNOWN,  // LF, unless the input turns out to have CRs alone.
  KERF_LINE_END_LF,       // With any CRs before it. A CR elsewhere is part of the text.
  KERF_LINE_END_CR,
  KERF_LINE_END_ANY  // For formats whose text holds no bare CR.
} kerf_line_end;

// Set the first group of fields and leave the rest zero.
typedef struct kerf_lines {
  kerf_arena *arena;
  const char *path;      // For messages.
  int descriptor;        // Stays the caller's.
  const char *encoding;  // As iconv names it. NULL is UTF-8. A byte-order mark overrides it.
  kerf_line_end line_end;
  const atomic_bool *cancelled;  // May be NULL. Once it is set, a wait for input is an error.
  bool never_waits;  // While it is set, a line that has not come yet looks like the input's end.

  int64_t number;           // Of the last line given out, from 1.
  kerf_unpacker *unpacker;  // NULL unless the input is compressed.
  char *packed;  // What it reads, of which `packed_count` bytes are yet to be given to it.
  size_t packed_count;
  iconv_t decoder;
  bool is_started, has_decoder, has_ended, is_undecodable;
  kerf_text text;
  size_t next;      // In `text`.
  int64_t dropped;  // The bytes that came before `text`.
  bool is_held;     // Clear it to let go of `held`.
  int64_t held;
  size_t raw_count;
  char raw[KERF_LINES_BLOCK];
} kerf_lines;

// Gives the next line without its end, which lasts until the next call; `out->bytes` is NULL after
// the last. It waits for no more input than that line. Call it under a guard.
KERF_MUST_USE kerf_status kerf_lines_next(kerf_lines *lines, kerf_string *out);
void kerf_lines_close(kerf_lines *lines);
bool kerf_line_is_blank(kerf_string line);

// To look ahead, hold the place before the next line. Until the next hold, the reader can seek to
// that place and to any later one that it has passed.
typedef struct kerf_line_place {
  int64_t offset, number;
} kerf_line_place;
kerf_line_place kerf_lines_hold(kerf_lines *lines);
kerf_line_place kerf_lines_tell(const kerf_lines *lines);
void kerf_lines_seek(kerf_lines *lines, kerf_line_place place);

#define KERF_ERROR_ON_LINE(lines, line_number, code, ...)                                       \
  kerf_error_at((kerf_loc){&(kerf_text_file){.path = (lines)->path}, (int)(line_number)}, code, \
                __VA_ARGS__)

#endif
