#include "formats/records/lines.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "formats/tokenizer/unicode.h"

enum {
  LOOK_UP_EVERY_MS = 100,
  SHORTEST_SAMPLE = 4,
  BZIP2_SAMPLE = 10,
  BYTES_TO_TRUST_CR = 1 << 20
};

typedef struct signature {
  const char *bytes;
  size_t length;
  const char *meaning;
} signature;
#define SIGNATURE(bytes, meaning) \
  { bytes, sizeof(bytes) - 1, meaning }

static const signature byte_order_marks[] = {
    SIGNATURE("\xEF\xBB\xBF", "UTF-8"), SIGNATURE("\xFF\xFE\0\0", "UTF-32LE"),
    SIGNATURE("\0\0\xFE\xFF", "UTF-32BE"), SIGNATURE("\xFF\xFE", "UTF-16LE"),
    SIGNATURE("\xFE\xFF", "UTF-16BE")};

static const signature foreign_files[] = {
    SIGNATURE("PK\3\4", "is a zip archive or a workbook; unpack it, or save the sheet as CSV"),
    SIGNATURE("\xD0\xCF\x11\xE0", "is an Office file; save it as CSV or as text"),
    SIGNATURE("PAR1\x15",
              "is a Parquet file; give it as a file whose name ends in .parquet, or with --format "
              "parquet")};

static const char *recognize(const kerf_lines *lines, const signature *known, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (lines->raw_count >= known[i].length &&
        memcmp(lines->raw, known[i].bytes, known[i].length) == 0)
      return known[i].meaning;
  return NULL;
}

static bool is_readable(const kerf_lines *lines, int patience_ms) {
  return poll(&(struct pollfd){lines->descriptor, POLLIN}, 1, patience_ms) > 0;
}

static kerf_status read_bytes(kerf_lines *lines, char *out, size_t room, size_t *count) {
  for (;;) {
    if (lines->cancelled && atomic_load(lines->cancelled))
      return KERF_ERROR_IN(lines->path, KERF_SYSTEM, "reading was cancelled");
    if (!is_readable(lines, LOOK_UP_EVERY_MS)) continue;
    ssize_t got = read(lines->descriptor, out, room);
    if (got < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (got < 0)
      return KERF_ERROR_IN(lines->path, errno == EIO ? KERF_SYSTEM : KERF_INVALID,
                           "cannot read: %s", strerror(errno));
    *count = (size_t)got;
    return NULL;
  }
}

static kerf_status give_packed(void *context, const char **bytes, size_t *count) {
  kerf_lines *lines = context;
  *bytes = lines->packed;
  *count = lines->packed_count;
  lines->packed_count = 0;
  return *count ? NULL : read_bytes(lines, lines->packed, sizeof lines->raw, count);
}

static kerf_status read_more(kerf_lines *lines) {
  char *out = lines->raw + lines->raw_count;
  size_t room = sizeof lines->raw - lines->raw_count, got = 0;
  KERF_TRY(lines->unpacker ? kerf_unpacker_read(lines->unpacker, out, room, &got)
                           : read_bytes(lines, out, room, &got));
  lines->raw_count += got;
  lines->has_ended = got == 0;
  return NULL;
}

static kerf_status read_sample(kerf_lines *lines) {
  while (lines->raw_count <
             (lines->raw_count && *lines->raw == 'B' ? BZIP2_SAMPLE : SHORTEST_SAMPLE) &&
         !lines->has_ended && !memchr(lines->raw, '\n', lines->raw_count))
    KERF_TRY(read_more(lines));
  if (lines->unpacker || !kerf_is_compressed(lines->raw, lines->raw_count)) return NULL;
  lines->packed = kerf_arena_copy(lines->arena, lines->raw, sizeof lines->raw);
  lines->packed_count = lines->raw_count;
  lines->unpacker = kerf_unpacker_new(lines->arena, lines->path, lines->packed, give_packed, lines);
  lines->raw_count = 0;
  lines->has_ended = false;
  return read_sample(lines);
}

// Moves `raw` to `text`, but for the start of a character whose end has yet to come.
static void decode(kerf_lines *lines) {
  char *from = lines->raw;
  size_t left = lines->raw_count;
  if (!lines->has_decoder) {
    kerf_text_append(&lines->text, from, left);
    left = 0;
  }
  for (int error = E2BIG; left && error == E2BIG;) {
    char piece[4096], *to = piece;
    size_t room = sizeof piece;
    error = iconv(lines->decoder, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
    kerf_text_append(&lines->text, piece, sizeof piece - room);
    lines->is_undecodable = error == EILSEQ || (error == EINVAL && lines->has_ended);
  }
  memmove(lines->raw, from, left);
  lines->raw_count = left;
}

static kerf_status start(kerf_lines *lines) {
  lines->is_started = true;
  lines->text = (kerf_text){.arena = lines->arena};
  kerf_text_append(&lines->text, "", 0);
  KERF_TRY(read_sample(lines));
  const char *advice = recognize(lines, foreign_files, KERF_COUNT(foreign_files));
  if (advice) return KERF_ERROR_IN(lines->path, KERF_INVALID, "%s", advice);

  const char *marked = recognize(lines, byte_order_marks, KERF_COUNT(byte_order_marks));
  if (marked) lines->encoding = marked;
  if (lines->encoding && strcasecmp(lines->encoding, "UTF-8") != 0) {
    lines->decoder = iconv_open("UTF-8", lines->encoding);
    lines->has_decoder = (intptr_t)lines->decoder != -1;
    if (!lines->has_decoder)
      return KERF_ERROR(KERF_INVALID, "unknown encoding '%s'; 'iconv --list' names them",
                        lines->encoding);
  }
  decode(lines);
  return NULL;
}

static kerf_status too_long(const kerf_lines *lines) {
  return KERF_ERROR_ON_LINE(lines, lines->number + 1, KERF_UNSUPPORTED,
                            "the line is past the limit of %d MiB", KERF_MAX_TEXT_BYTES >> 20);
}

static kerf_status refill(kerf_lines *lines) {
  kerf_text *text = &lines->text;
  size_t done = lines->is_held ? (size_t)(lines->held - lines->dropped) : lines->next;
  text->length -= done;
  if (done) memmove(text->data, text->data + done, text->length);
  lines->next -= done;
  lines->dropped += (int64_t)done;
  if (text->length - lines->next > KERF_MAX_TEXT_BYTES + sizeof "\r\r") return too_long(lines);
  if (lines->is_undecodable)
    return KERF_ERROR_ON_LINE(lines, lines->number + 1, KERF_INVALID, "the line is not valid %s",
                              lines->encoding);
  KERF_TRY(read_more(lines));
  decode(lines);
  return NULL;
}

static bool is_whole(const kerf_lines *lines) { return lines->has_ended && !lines->is_undecodable; }

static void learn_line_end(kerf_lines *lines, const char *at, size_t count) {
  if (memchr(at, '\n', count))
    lines->line_end = KERF_LINE_END_LF;
  else if ((is_whole(lines) || count >= BYTES_TO_TRUST_CR) && memchr(at, '\r', count))
    lines->line_end = KERF_LINE_END_CR;
}

// The bytes of the next line with its end, of which `searched` are known to be in it; or 0.
static size_t measure_line(kerf_lines *lines, size_t searched) {
  const char *at = lines->text.data + lines->next;
  size_t count = lines->text.length - lines->next;
  if (lines->line_end == KERF_LINE_END_UNKNOWN) {
    learn_line_end(lines, at, count);
    searched = 0;
  }
  if (lines->line_end != KERF_LINE_END_ANY) {
    int end = lines->line_end == KERF_LINE_END_CR ? '\r' : '\n';
    const char *found = memchr(at + searched, end, count - searched);
    return found ? (size_t)(found + 1 - at) : 0;
  }
  size_t end = searched < 2 ? 0 : searched - 2;
  while (end < count && at[end] != '\n' && at[end] != '\r') end++;
  // A CRLF that went through Windows' text mode twice is CR CR LF.
  size_t last = end;
  while (last < count && last < end + 2 && at[last] == '\r') last++;
  if (end == count || (last == count && !is_whole(lines))) return 0;
  return (last < count && at[last] == '\n' ? last : end) + 1;
}

static kerf_status verify(const kerf_lines *lines, kerf_string line) {
  if (memchr(line.bytes, '\0', line.length))
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                              "the line holds a NUL byte; if the input is UTF-16 or UTF-32 without "
                              "a byte-order mark, name it, as in --encoding UTF-16LE");
  if (lines->line_end == KERF_LINE_END_CR && memchr(line.bytes, '\n', line.length))
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                              "this line has an LF, but the lines before it end with CR alone; "
                              "use one kind of line end");
  size_t valid = kerf_utf8_valid_prefix(line.bytes, line.length);
  if (valid == line.length) return NULL;
  return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                            "byte %zu of line %" PRId64
                            " (0x%02X) is not valid UTF-8; if the input has another encoding, name "
                            "it, as in --encoding windows-1252",
                            valid + 1, lines->number, (uint8_t)line.bytes[valid]);
}

kerf_status kerf_lines_next(kerf_lines *lines, kerf_string *out) {
  *out = (kerf_string){0};
  if (!lines->is_started) KERF_TRY(start(lines));
  size_t taken;
  for (size_t searched = 0; !(taken = measure_line(lines, searched)) && !is_whole(lines);) {
    searched = lines->text.length - lines->next;
    if (lines->never_waits && !is_readable(lines, 0)) return NULL;
    KERF_TRY(refill(lines));
  }
  bool is_last = taken == 0;
  kerf_string line = {lines->text.data + lines->next,
                      is_last ? lines->text.length - lines->next : taken};
  lines->next += line.length;
  // Files that were joined have a byte-order mark at each seam. DOS ends a file with Ctrl-Z.
  if (line.length >= 3 && memcmp(line.bytes, "\xEF\xBB\xBF", 3) == 0)
    line = (kerf_string){line.bytes + 3, line.length - 3};
  if (is_last && (line.length == 0 || (line.length == 1 && *line.bytes == '\x1A'))) return NULL;
  if (line.bytes[line.length - 1] == '\n' && lines->line_end != KERF_LINE_END_CR) line.length--;
  while (line.length && line.bytes[line.length - 1] == '\r') line.length--;
  if (line.length > KERF_MAX_TEXT_BYTES) return too_long(lines);
  lines->number++;
  *out = line;
  return verify(lines, line);
}

kerf_line_place kerf_lines_tell(const kerf_lines *lines) {
  return (kerf_line_place){lines->dropped + (int64_t)lines->next, lines->number};
}

kerf_line_place kerf_lines_hold(kerf_lines *lines) {
  kerf_line_place here = kerf_lines_tell(lines);
  lines->is_held = true;
  lines->held = here.offset;
  return here;
}

void kerf_lines_seek(kerf_lines *lines, kerf_line_place place) {
  assert(place.offset >= lines->dropped);
  lines->next = (size_t)(place.offset - lines->dropped);
  lines->number = place.number;
}

bool kerf_line_is_blank(kerf_string line) {
  for (size_t i = 0; i < line.length; i++)
    if (line.bytes[i] != ' ' && line.bytes[i] != '\t') return false;
  return true;
}

void kerf_lines_close(kerf_lines *lines) {
  if (lines->has_decoder) iconv_close(lines->decoder);
  lines->has_decoder = false;
  kerf_unpacker_close(lines->unpacker);
  lines->unpacker = NULL;
}
