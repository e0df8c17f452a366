// The normalizers. A Sequence or a BertNormalizer becomes several in a row.
#include <string.h>

#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"

static void put_cleaned(kerf_span_writer *out, int32_t code, kerf_extent origin) {
  if (kerf_char_is_unwanted(code)) return;
  kerf_span_put_code(out, kerf_char_is_space(code) ? ' ' : code, origin);
}

static bool is_ideograph(int32_t code) {
  static const kerf_extent blocks[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                       {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                       {0x2F800, 0x2FA1F}};
  for (size_t i = 0; i < KERF_COUNT(blocks) && code >= blocks[i].begin; i++)
    if (code <= blocks[i].end) return true;
  return false;
}

static void put_ideograph_apart(kerf_span_writer *out, int32_t code, kerf_extent origin) {
  bool apart = is_ideograph(code);
  if (apart) kerf_span_put_code(out, ' ', origin);
  kerf_span_put_code(out, code, origin);
  if (apart) kerf_span_put_code(out, ' ', origin);
}

static void put_unless_accent(kerf_span_writer *out, int32_t code, kerf_extent origin) {
  if (!kerf_char_is_accent(code)) kerf_span_put_code(out, code, origin);
}

static void put_unless_mark(kerf_span_writer *out, int32_t code, kerf_extent origin) {
  if (!kerf_char_is_mark(code)) kerf_span_put_code(out, code, origin);
}

static void put_lower(kerf_span_writer *out, int32_t code, kerf_extent origin) {
  kerf_span_put_code(out, kerf_char_lower(code), origin);
  if (code == 0x130) kerf_span_put_code(out, 0x307, origin);  // The dot of the Turkish capital I.
}

// SentencePiece's cleaning for machine translation.
static void put_nmt(kerf_span_writer *out, int32_t code, kerf_extent origin) {
  static const int32_t spaces[] = {'\t',   '\n',   '\f',   '\r',   0x1680, 0x200B, 0x200C, 0x200D,
                                   0x200E, 0x200F, 0x2028, 0x2029, 0x2581, 0xFEFF, 0xFFFD};
  for (size_t i = 0; i < KERF_COUNT(spaces); i++)
    if (code == spaces[i]) code = ' ';
  if ((code > 0 && code < ' ') || code == 0x7F || code == 0x8F || code == 0x9F) return;
  kerf_span_put_code(out, code, origin);
}

static kerf_span by_char(const kerf_normalizer *self, kerf_tokenizing *work, kerf_span text) {
  kerf_span_writer out = kerf_span_start(work->arena, text.length);
  for (int at = 0; at < text.length; at += kerf_utf8_width(text.bytes[at]))
    self->put_char(&out, kerf_utf8_code(text.bytes + at), text.origins[at]);
  return kerf_span_finish(&out);
}

kerf_span kerf_replace(kerf_tokenizing *work, kerf_span text, const kerf_pattern *pattern,
                       const char *content) {
  kerf_pattern_find(pattern, work, text);
  if (!work->matches.count) return text;
  kerf_span_writer out = kerf_span_start(work->arena, text.length);
  int done = 0;
  for (int i = 0; i < work->matches.count; i++) {
    kerf_extent match = work->matches.at[i];
    kerf_span_put_span(&out, kerf_span_part(text, done, match.begin));
    kerf_span_put(&out, content, (int)strlen(content), text.origins[match.end ? match.end - 1 : 0]);
    done = match.end;
  }
  kerf_span_put_span(&out, kerf_span_part(text, done, text.length));
  return kerf_span_finish(&out);
}

static kerf_span replace(const kerf_normalizer *self, kerf_tokenizing *work, kerf_span text) {
  return kerf_replace(work, text, &self->pattern, self->content);
}

static kerf_span prepend(const kerf_normalizer *self, kerf_tokenizing *work, kerf_span text) {
  return kerf_span_prepend(work->arena, self->content, text);
}

static kerf_span strip(const kerf_normalizer *self, __attribute__((unused)) kerf_tokenizing *work,
                       kerf_span text) {
  if (self->left) text = kerf_span_part(text, kerf_span_skip_space(text, 0), text.length);
  if (self->right) text.length = kerf_span_skip_space_back(text, text.length);
  return text;
}

kerf_span kerf_normalize(const kerf_tokenizer *tokenizer, kerf_tokenizing *work, kerf_span text) {
  for (int i = 0; i < tokenizer->normalizers.count && text.length; i++)
    text = tokenizer->normalizers.at[i].apply(&tokenizer->normalizers.at[i], work, text);
  return text;
}

static void add(const kerf_tokenizer_source *source, kerf_normalizer normalizer) {
  KERF_PUSH(source->arena, source->tokenizer->normalizers, normalizer);
}

void kerf_normalizer_add_lower_case(const kerf_tokenizer_source *source) {
  add(source, (kerf_normalizer){by_char, put_lower});
}

// tokenizer.json and tokenizer_config.json have different keys for two of the options.
static void add_bert(const kerf_tokenizer_source *source, const json_t *json, bool cleans,
                     const char *lower_key, const char *ideograph_key) {
  bool lower = kerf_json_get_flag(json, lower_key, true);
  if (cleans) add(source, (kerf_normalizer){by_char, put_cleaned});
  if (kerf_json_get_flag(json, ideograph_key, true))
    add(source, (kerf_normalizer){by_char, put_ideograph_apart});
  if (kerf_json_get_flag(json, "strip_accents", lower)) {
    add(source, (kerf_normalizer){kerf_normal_form});
    add(source, (kerf_normalizer){by_char, put_unless_accent});
  }
  if (lower) kerf_normalizer_add_lower_case(source);
}

void kerf_normalizer_add_bert(const kerf_tokenizer_source *source, const json_t *settings) {
  add_bert(source, settings, true, "do_lower_case", "tokenize_chinese_chars");
}

static kerf_status read_content(const kerf_tokenizer_source *source, const json_t *json,
                                const char *key, kerf_normalizer *out) {
  const char *content = kerf_json_get_text(json, key, NULL);
  if (!content) return KERF_BAD_TOKENIZER(source, "a normalizer lacks its '%s'", key);
  out->content = kerf_arena_printf(source->arena, "%s", content);
  return NULL;
}

static kerf_status read_replace(const kerf_tokenizer_source *source, const json_t *json,
                                kerf_normalizer *out) {
  KERF_TRY(kerf_pattern_read(source, json_object_get(json, "pattern"), &out->pattern));
  return read_content(source, json, "content", out);
}

static kerf_status read_prepend(const kerf_tokenizer_source *source, const json_t *json,
                                kerf_normalizer *out) {
  return read_content(source, json, "prepend", out);
}

static kerf_status read_strip(__attribute__((unused)) const kerf_tokenizer_source *source,
                              const json_t *json, kerf_normalizer *out) {
  out->left = kerf_json_get_flag(json, "strip_left", true);
  out->right = kerf_json_get_flag(json, "strip_right", true);
  return NULL;
}

static const struct {
  const char *type;
  kerf_normalizer normalizer;
  kerf_status (*read)(const kerf_tokenizer_source *source, const json_t *json,
                      kerf_normalizer *out);
} kinds[] = {
    {"Lowercase", {by_char, put_lower}},
    {"StripAccents", {by_char, put_unless_mark}},
    {"Nmt", {by_char, put_nmt}},
    {"NFD", {kerf_normal_form}},
    {"NFC", {kerf_normal_form, .compose = true}},
    {"NFKD", {kerf_normal_form, .compatibility = true}},
    {"NFKC", {kerf_normal_form, .compatibility = true, .compose = true}},
    {"Replace", {replace}, read_replace},
    {"Prepend", {prepend}, read_prepend},
    {"Strip", {strip}, read_strip},
    {"Precompiled", {0}, kerf_charsmap_read},
};

kerf_status kerf_normalizer_read(const kerf_tokenizer_source *source, const json_t *json) {
  if (!json || json_is_null(json)) return NULL;
  const char *type = kerf_json_get_text(json, "type", "");
  if (strcmp(type, "BertNormalizer") == 0) {
    add_bert(source, json, kerf_json_get_flag(json, "clean_text", true), "lowercase",
             "handle_chinese_chars");
    return NULL;
  }
  const json_t *members = json_object_get(json, "normalizers");
  if (strcmp(type, "Sequence") == 0 && json_is_array(members)) {
    for (size_t i = 0; i < json_array_size(members); i++)
      KERF_TRY(kerf_normalizer_read(source, json_array_get(members, i)));
    return NULL;
  }
  for (size_t i = 0; i < KERF_COUNT(kinds); i++) {
    if (strcmp(type, kinds[i].type) != 0) continue;
    kerf_normalizer normalizer = kinds[i].normalizer;
    if (kinds[i].read) KERF_TRY(kinds[i].read(source, json, &normalizer));
    if (normalizer.apply) add(source, normalizer);
    return NULL;
  }
  return KERF_UNKNOWN_STAGE(source, "normalizer", type);
}
