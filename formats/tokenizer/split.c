// The pre-tokenizers, which cut a text into words.
#include <string.h>

#include "base/text.h"
#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"

static int skip_while(kerf_span text, int at, bool (*is_member)(int32_t code)) {
  while (at < text.length && is_member(kerf_utf8_code(text.bytes + at)))
    at += kerf_utf8_width(text.bytes[at]);
  return at;
}

static bool is_symbol(int32_t code) {
  return !kerf_char_is_space(code) && !kerf_char_is_letter(code) && !kerf_char_is_number(code);
}

// GPT-2's words: 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
static int scan_gpt2(kerf_span text, int at) {
  static const char *const endings[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
  static bool (*const classes[])(int32_t) = {kerf_char_is_letter, kerf_char_is_number, is_symbol};
  for (size_t i = 0; text.bytes[at] == '\'' && i < KERF_COUNT(endings); i++) {
    int end = at + (int)strlen(endings[i]);
    if (end <= text.length && !memcmp(text.bytes + at, endings[i], end - at)) return end;
  }
  int begin = at + (text.bytes[at] == ' ');
  for (size_t i = 0; i < KERF_COUNT(classes); i++) {
    int end = skip_while(text, begin, classes[i]);
    if (end > begin) return end;
  }
  int end = kerf_span_skip_space(text, at), last = kerf_utf8_previous(text.bytes, end);
  return end < text.length && last > at ? last : end;
}

static bool is_between_words(int32_t code) {
  return !kerf_char_is_word(code) && !kerf_char_is_space(code);
}

// \w+|[^\w\s]+
static int scan_word_or_symbols(kerf_span text, int at) {
  int end = skip_while(text, at, kerf_char_is_word);
  return end > at ? end : skip_while(text, at, is_between_words);
}

// The bytes that print stand for themselves, and the others take the codes from 256 up.
static int32_t spelling_of(uint8_t byte) {
  if (byte <= ' ') return 256 + byte;
  if (byte >= 0x7F && byte <= 0xA0) return 256 + 33 + (byte - 0x7F);
  return byte == 0xAD ? 256 + 33 + 34 : byte;
}

static kerf_span spell_bytes(kerf_arena *arena, kerf_span text) {
  kerf_span_writer out = kerf_span_start(arena, 2 * text.length);
  for (int at = 0; at < text.length; at++)
    kerf_span_put_code(&out, spelling_of((uint8_t)text.bytes[at]), text.origins[at]);
  return kerf_span_finish(&out);
}

// Takes a text's matches and the parts between them, in turn.
typedef struct cutter {
  const kerf_splitter *splitter;
  kerf_arena *arena;
  kerf_spans *pieces;
  bool has_previous, previous_matched;
} cutter;

static void take_part(cutter *c, kerf_span part, bool matched) {
  if (!part.length) return;
  matched ^= c->splitter->invert;
  kerf_split_rule rule = c->splitter->rule;
  bool joins = (rule == KERF_SPLIT_WITH_PREVIOUS && matched && !c->previous_matched) ||
               (rule == KERF_SPLIT_WITH_NEXT && !matched && c->previous_matched) ||
               (rule == KERF_SPLIT_CONTIGUOUS && matched == c->previous_matched);
  if (joins && c->has_previous)
    c->pieces->at[c->pieces->count - 1].length += part.length;
  else if (!matched || rule != KERF_SPLIT_REMOVED)
    KERF_PUSH(c->arena, *c->pieces, part);
  c->has_previous = true;
  c->previous_matched = matched;
}

static bool lacks_prefix(const kerf_splitter *splitter, kerf_span text) {
  if (!splitter->prefix || (splitter->prefix_first_only && text.origins[0].begin)) return false;
  int length = (int)strlen(splitter->prefix);
  return text.length < length || memcmp(text.bytes, splitter->prefix, length) != 0;
}

static void split(const kerf_splitter *splitter, kerf_tokenizing *work, kerf_span text,
                  kerf_spans *pieces) {
  if (splitter->space) text = kerf_replace(work, text, &(kerf_pattern){" "}, splitter->space);
  if (lacks_prefix(splitter, text)) text = kerf_span_prepend(work->arena, splitter->prefix, text);
  cutter c = {splitter, work->arena, pieces};
  int done = 0;
  if (splitter->rule != KERF_SPLIT_NEVER) {
    kerf_pattern_find(&splitter->pattern, work, text);
    for (int i = 0; i < work->matches.count; i++) {
      kerf_extent match = work->matches.at[i];
      take_part(&c, kerf_span_part(text, done, match.begin), false);
      take_part(&c, kerf_span_part(text, match.begin, match.end), true);
      done = match.end;
    }
  }
  take_part(&c, kerf_span_part(text, done, text.length), false);
}

kerf_spans kerf_split_words(const kerf_tokenizer *tokenizer, kerf_tokenizing *work,
                            kerf_span text) {
  kerf_spans pieces = {0};
  if (text.length) KERF_PUSH(work->arena, pieces, text);
  for (int s = 0; s < tokenizer->splitters.count; s++) {
    const kerf_splitter *splitter = &tokenizer->splitters.at[s];
    kerf_spans smaller = {0};
    for (int i = 0; i < pieces.count; i++) split(splitter, work, pieces.at[i], &smaller);
    for (int i = 0; splitter->spell_bytes && i < smaller.count; i++)
      smaller.at[i] = spell_bytes(work->arena, smaller.at[i]);
    pieces = smaller;
  }
  return pieces;
}

static void add(const kerf_tokenizer_source *source, kerf_splitter splitter) {
  KERF_PUSH(source->arena, source->tokenizer->splitters, splitter);
}

static void add_by_class(const kerf_tokenizer_source *source, bool (*is_member)(int32_t code),
                         kerf_split_rule rule) {
  add(source, (kerf_splitter){.pattern.is_member = is_member, .rule = rule});
}

void kerf_splitter_add_bert(const kerf_tokenizer_source *source) {
  add_by_class(source, kerf_char_is_space, KERF_SPLIT_REMOVED);
  add_by_class(source, kerf_char_is_punctuation, KERF_SPLIT_ISOLATED);
}

void kerf_splitter_add_byte_level(const kerf_tokenizer_source *source, bool adds_prefix,
                                  bool splits) {
  add(source, (kerf_splitter){.prefix = adds_prefix ? " " : NULL,
                              .pattern.scan = scan_gpt2,
                              .rule = splits ? KERF_SPLIT_ISOLATED : KERF_SPLIT_NEVER,
                              .spell_bytes = true});
}

void kerf_splitter_add_sentencepiece(const kerf_tokenizer_source *source, bool adds_prefix) {
  static const char space[] = "\xE2\x96\x81";
  add_by_class(source, kerf_char_is_space, KERF_SPLIT_REMOVED);
  add(source, (kerf_splitter){.prefix = adds_prefix ? space : NULL,
                              .pattern.literal = space,
                              .rule = KERF_SPLIT_WITH_NEXT});
}

static kerf_status read_metaspace(const kerf_tokenizer_source *source, const json_t *json) {
  const char *space =
      kerf_arena_printf(source->arena, "%s", kerf_json_get_text(json, "replacement", ""));
  if (!*space) return KERF_BAD_TOKENIZER(source, "Metaspace lacks its replacement");
  const char *scheme = kerf_json_get_text(json, "prepend_scheme", "always");
  bool prepends =
      kerf_json_get_flag(json, "add_prefix_space", true) && strcmp(scheme, "never") != 0;
  bool splits = kerf_json_get_flag(json, "split", true);
  add(source, (kerf_splitter){.space = space,
                              .prefix = prepends ? space : NULL,
                              .prefix_first_only = strcmp(scheme, "first") == 0,
                              .pattern.literal = space,
                              .rule = splits ? KERF_SPLIT_WITH_NEXT : KERF_SPLIT_NEVER});
  return NULL;
}

static kerf_status add_with_behavior(const kerf_tokenizer_source *source, const json_t *json,
                                     kerf_pattern pattern) {
  static const char *const names[] = {[KERF_SPLIT_REMOVED] = "Removed",
                                      [KERF_SPLIT_ISOLATED] = "Isolated",
                                      [KERF_SPLIT_WITH_PREVIOUS] = "MergedWithPrevious",
                                      [KERF_SPLIT_WITH_NEXT] = "MergedWithNext",
                                      [KERF_SPLIT_CONTIGUOUS] = "Contiguous"};
  const char *behavior = kerf_json_get_text(json, "behavior", "Isolated");
  for (kerf_split_rule rule = KERF_SPLIT_REMOVED; rule < KERF_COUNT(names); rule++) {
    if (strcmp(behavior, names[rule]) != 0) continue;
    add(source,
        (kerf_splitter){
            .pattern = pattern, .invert = kerf_json_get_flag(json, "invert", false), .rule = rule});
    return NULL;
  }
  return KERF_UNKNOWN_STAGE(source, "behavior", behavior);
}

kerf_status kerf_splitter_read(const kerf_tokenizer_source *source, const json_t *json) {
  if (!json || json_is_null(json)) return NULL;
  const char *type = kerf_json_get_text(json, "type", "");
  const json_t *members = json_object_get(json, "pretokenizers");
  kerf_pattern pattern = {0};
  if (strcmp(type, "Sequence") == 0 && json_is_array(members)) {
    for (size_t i = 0; i < json_array_size(members); i++)
      KERF_TRY(kerf_splitter_read(source, json_array_get(members, i)));
  } else if (strcmp(type, "BertPreTokenizer") == 0) {
    kerf_splitter_add_bert(source);
  } else if (strcmp(type, "ByteLevel") == 0) {
    kerf_splitter_add_byte_level(source, kerf_json_get_flag(json, "add_prefix_space", false),
                                 kerf_json_get_flag(json, "use_regex", true));
  } else if (strcmp(type, "Metaspace") == 0) {
    return read_metaspace(source, json);
  } else if (strcmp(type, "WhitespaceSplit") == 0) {
    add_by_class(source, kerf_char_is_space, KERF_SPLIT_REMOVED);
  } else if (strcmp(type, "Whitespace") == 0) {
    pattern.scan = scan_word_or_symbols;
    add(source, (kerf_splitter){.pattern = pattern, .invert = true, .rule = KERF_SPLIT_REMOVED});
  } else if (strcmp(type, "Digits") == 0) {
    bool apart = kerf_json_get_flag(json, "individual_digits", false);
    add_by_class(source, kerf_char_is_digit, apart ? KERF_SPLIT_ISOLATED : KERF_SPLIT_CONTIGUOUS);
  } else if (strcmp(type, "CharDelimiterSplit") == 0) {
    pattern.literal =
        kerf_arena_printf(source->arena, "%s", kerf_json_get_text(json, "delimiter", ""));
    add(source, (kerf_splitter){.pattern = pattern, .rule = KERF_SPLIT_REMOVED});
  } else if (strcmp(type, "Punctuation") == 0) {
    return add_with_behavior(source, json, (kerf_pattern){.is_member = kerf_char_is_punctuation});
  } else if (strcmp(type, "Split") == 0) {
    KERF_TRY(kerf_pattern_read(source, json_object_get(json, "pattern"), &pattern));
    return add_with_behavior(source, json, pattern);
  } else {
    return KERF_UNKNOWN_STAGE(source, "pre-tokenizer", type);
  }
  return NULL;
}

const char *kerf_tokenizer_decode(const kerf_tokenizer *tokenizer, kerf_arena *arena,
                                  kerf_string piece) {
  static const char space_mark[] = "\xE2\x96\x81";
  bool spells_bytes = false;
  for (int i = 0; i < tokenizer->splitters.count; i++)
    spells_bytes |= tokenizer->splitters.at[i].spell_bytes;
  if (!spells_bytes)
    return piece.bytes + (kerf_starts_with(piece.bytes, space_mark) ? strlen(space_mark) : 0);
  char *text = KERF_NEW(arena, char, piece.length + 1), *out = text;
  for (const uint8_t *at = (const uint8_t *)piece.bytes; *at; at++) {
    int byte = *at;
    // The stand-ins that are not ASCII take two bytes.
    for (int each = 0; at[0] >= 0xC2 && at[0] <= 0xC5 && each < 256; each++)
      if (spelling_of((uint8_t)each) == ((at[0] & 0x1F) << 6 | (at[1] & 0x3F))) byte = each;
    at += at[0] >= 0xC2 && at[0] <= 0xC5;
    *out++ = (char)byte;
  }
  return text;
}
