// SentencePiece's precompiled normalizer: a double-array trie from text to its replacement.
#include <nettle/base64.h>
#include <string.h>
#include <utf8proc.h>

#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"

// A longer grapheme is looked up a character at a time.
enum { MAX_WHOLE_GRAPHEME = 5 };

typedef struct kerf_charsmap {
  const uint8_t *units;  // 32 bits each, little-endian.
  uint32_t unit_count;
  const char *replacements;  // Each ends with a NUL.
  uint32_t replacement_bytes;
} kerf_charsmap;

static uint32_t little_endian(const uint8_t *bytes) {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

// Outside the array is a unit whose label is no byte's.
static uint32_t unit_at(const kerf_charsmap *map, uint32_t index) {
  return index < map->unit_count ? little_endian(map->units + 4 * (size_t)index) : UINT32_MAX;
}

static uint32_t offset_of(uint32_t unit) { return (unit >> 10) << ((unit & 0x200) >> 6); }

// Returns the replacement of the shortest key that starts the bytes, or NULL.
static const char *look_up(const kerf_charsmap *map, const char *bytes, int length) {
  uint32_t node = offset_of(unit_at(map, 0));
  for (int i = 0; i < length && bytes[i]; i++) {
    node ^= (uint8_t)bytes[i];
    uint32_t unit = unit_at(map, node);
    if ((unit & 0x800000FF) != (uint8_t)bytes[i]) return NULL;
    node ^= offset_of(unit);
    if (!(unit & 0x100)) continue;
    uint32_t start = unit_at(map, node) & 0x7FFFFFFF;
    bool is_sound =
        start < map->replacement_bytes && !kerf_utf8_continues(map->replacements[start]);
    return is_sound ? map->replacements + start : NULL;
  }
  return NULL;
}

static bool put_replacement(const kerf_charsmap *map, kerf_span_writer *out, kerf_span part) {
  const char *found = look_up(map, part.bytes, part.length);
  if (found) kerf_span_put(out, found, (int)strlen(found), kerf_span_origin(part, 0, part.length));
  return found;
}

static void put_grapheme(const kerf_charsmap *map, kerf_span_writer *out, kerf_span grapheme) {
  if (grapheme.length <= MAX_WHOLE_GRAPHEME && put_replacement(map, out, grapheme)) return;
  for (int at = 0; at < grapheme.length;) {
    kerf_span part = kerf_span_part(grapheme, at, at + kerf_utf8_width(grapheme.bytes[at]));
    if (!put_replacement(map, out, part)) kerf_span_put_span(out, part);
    at += part.length;
  }
}

static kerf_span apply(const kerf_normalizer *self, kerf_tokenizing *work, kerf_span text) {
  kerf_span_writer out = kerf_span_start(work->arena, text.length);
  int32_t previous = 0, state = 0;
  int begin = 0;
  for (int at = 0; at < text.length; at += kerf_utf8_width(text.bytes[at])) {
    int32_t code = kerf_utf8_code(text.bytes + at);
    if (at && utf8proc_grapheme_break_stateful(previous, code, &state)) {
      put_grapheme(self->charsmap, &out, kerf_span_part(text, begin, at));
      begin = at;
      state = 0;
    }
    previous = code;
  }
  put_grapheme(self->charsmap, &out, kerf_span_part(text, begin, text.length));
  return kerf_span_finish(&out);
}

// Returns NULL if the text is not base64. A NUL follows the bytes.
static const uint8_t *from_base64(kerf_arena *arena, const char *text, size_t *size) {
  uint8_t *bytes = KERF_NEW(arena, uint8_t, BASE64_DECODE_LENGTH(strlen(text)) + 1);
  struct base64_decode_ctx decoder;
  base64_decode_init(&decoder);
  return base64_decode_update(&decoder, size, bytes, strlen(text), text) ? bytes : NULL;
}

kerf_status kerf_charsmap_read(const kerf_tokenizer_source *source, const json_t *json,
                               kerf_normalizer *out) {
  const char *text = kerf_json_get_text(json, "precompiled_charsmap", "");
  if (!*text) return NULL;
  size_t size;
  const uint8_t *bytes = from_base64(source->arena, text, &size);
  if (bytes && size >= 4 && little_endian(bytes) <= size - 4) {
    uint32_t trie_bytes = little_endian(bytes);
    kerf_charsmap map = {bytes + 4, trie_bytes / 4, (const char *)bytes + 4 + trie_bytes,
                         (uint32_t)size - 4 - trie_bytes};
    out->apply = apply;
    out->charsmap = kerf_arena_copy(source->arena, &map, sizeof map);
    if (kerf_utf8_valid_prefix(map.replacements, map.replacement_bytes) == map.replacement_bytes)
      return NULL;
  }
  return KERF_BAD_TOKENIZER(source, "its precompiled_charsmap is damaged");
}
