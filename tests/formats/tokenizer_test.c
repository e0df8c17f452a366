#include "formats/tokenizer/tokenizer.h"

#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "formats/json.h"
#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"
#include "tests/formats/scratch.h"

static kerf_string text_of(const char *text) { return (kerf_string){text, strlen(text)}; }

static const char *answer(const kerf_tokenizer *tokenizer, kerf_encode_request request) {
  kerf_encoding encoding;
  REQUIRE_OK(kerf_tokenizer_encode(tokenizer, &test_arena, &request, &encoding));
  kerf_text text = {.arena = &test_arena};
  kerf_text_append(&text, "", 0);
  for (int i = 0; i < encoding.count; i++) {
    kerf_text_printf(&text, "%s%d", i ? " " : "", encoding.tokens[i].id);
    if (encoding.tokens[i].type) kerf_text_printf(&text, ":%d", encoding.tokens[i].type);
  }
  return text.data;
}

static const kerf_tokenizer *load(const char *folder) {
  const kerf_tokenizer *tokenizer;
  REQUIRE_OK(kerf_tokenizer_load(&test_arena, (kerf_tokenizer_files){folder}, &tokenizer));
  return tokenizer;
}

// Each entry of the file but the first is a case, and the first has what they share.
static void for_each_case(void (*check)(const kerf_tokenizer *, const json_t *shared,
                                        const json_t *own)) {
  json_t *all = json_load_file(DATA("tokenizers.json"), JSON_ALLOW_NUL, NULL);
  REQUIRE(json_array_size(all) > 10);
  const json_t *shared = json_array_get(all, 0);
  const char *folder = scratch_folder();
  scratch_write_text(folder, "tokenizer_config.json",
                     "{\"model_input_names\": [\"token_type_ids\", \"attention_mask\"]}");
  for (size_t i = 1; i < json_array_size(all); i++) {
    json_t *own = json_array_get(all, i), *parts = json_object_get(own, "tokenizer");
    json_object_set(
        parts, "model",
        json_object_get(json_object_get(shared, "models"), kerf_json_get_text(own, "model", "")));
    REQUIRE(json_dump_file(parts, scratch_write_text(folder, "tokenizer.json", ""), 0) == 0);
    check(load(folder), shared, own);
  }
  json_decref(all);
}

static kerf_string text_at(const json_t *list, size_t index) {
  const json_t *text = json_array_get(list, index);
  return (kerf_string){json_string_value(text), json_string_length(text)};
}

static void check_answers(const kerf_tokenizer *tokenizer, const json_t *shared,
                          const json_t *own) {
  const json_t *requests = json_object_get(shared, "texts");
  for (size_t i = 0; i < json_array_size(requests); i++) {
    const json_t *texts = json_array_get(requests, i);
    kerf_encode_request request = {text_at(texts, 0), text_at(texts, 1)};
    if (request.second.bytes)
      request.max_tokens = (int)json_integer_value(json_object_get(shared, "max_pair_tokens"));
    const char *got = answer(tokenizer, request),
               *want = text_at(json_object_get(own, "answers"), i).bytes;
    if (strcmp(got, want) != 0) printf("text %zu\n  got:  %s\n  want: %s\n", i, got, want);
    CU_ASSERT_STRING_EQUAL(got, want);
  }
}

static void every_stage_gives_what_tokenizers_does(void) { for_each_case(check_answers); }

static kerf_string random_text(kerf_random *random, int most_parts) {
  static const char *const parts[] = {" ",        "  ",   "the", "dog", "'s",    "é",
                                      "\xCC\x81", "東",   "👍",   "ﬁ",   "[SEP]", "<mask>",
                                      "New",      "\r\n", "\a",  "42",  "!",     "▁"};
  kerf_text text = {.arena = &test_arena};
  kerf_text_append(&text, "", 0);
  for (uint64_t count = kerf_random_bits(random) % most_parts; count > 0; count--)
    kerf_text_printf(&text, "%s", parts[kerf_random_bits(random) % KERF_COUNT(parts)]);
  return (kerf_string){text.data, text.length};
}

static void check_properties(const kerf_tokenizer *tokenizer,
                             __attribute__((unused)) const json_t *shared,
                             __attribute__((unused)) const json_t *own) {
  enum { LIMIT = 9 };
  kerf_random random = {7};
  for (int trip = 0; trip < 100; trip++) {
    kerf_string text = random_text(&random, trip % 10 ? 24 : 3000);
    kerf_encoding whole, cut;
    REQUIRE_OK(kerf_tokenizer_encode(tokenizer, &test_arena, &(kerf_encode_request){text}, &whole));
    REQUIRE_OK(kerf_tokenizer_encode(tokenizer, &test_arena,
                                     &(kerf_encode_request){text, {0}, LIMIT}, &cut));
    REQUIRE(cut.truncated == (whole.count > LIMIT) && cut.count == kerf_min(whole.count, LIMIT));
    for (int i = 0; i < whole.count; i++) {
      kerf_token token = whole.tokens[i];
      REQUIRE(token.id >= 0 && token.id < tokenizer->id_limit);
      REQUIRE(token.begin >= 0 && token.begin <= token.end && (size_t)token.end <= text.length);
      REQUIRE(!kerf_utf8_continues(text.bytes[token.begin]) &&
              !kerf_utf8_continues(text.bytes[token.end]));
      if (i < cut.count && cut.tokens[i].text == 0) REQUIRE(cut.tokens[i].id == token.id);
    }
  }
}

static void a_limit_keeps_the_first_tokens_and_offsets_are_of_whole_characters(void) {
  for_each_case(check_properties);
}

// The token <mask> takes the spaces before it, which would be tokens if only a start were read.
static void check_far_effects(const kerf_tokenizer *tokenizer,
                              __attribute__((unused)) const json_t *shared,
                              __attribute__((unused)) const json_t *own) {
  const char *text = kerf_arena_printf(&test_arena, "a%*s<mask> b", 20000, "");
  CU_ASSERT_STRING_EQUAL(answer(tokenizer, (kerf_encode_request){text_of(text), {0}, 20}),
                         answer(tokenizer, (kerf_encode_request){text_of(text)}));
}

static void reading_only_the_start_of_a_text_changes_nothing(void) {
  for_each_case(check_far_effects);
}

static const char vocabulary[] = "[PAD]\n[UNK]\n[CLS]\n[SEP]\ncafe\n##s\nCafé\n";

static void vocab_txt_follows_its_settings_however_it_was_saved(void) {
  const char *folder = scratch_folder();
  kerf_encode_request request = {text_of("Cafés [PAD]x")};
  scratch_write_text(folder, "vocab.txt", vocabulary);
  CU_ASSERT_STRING_EQUAL(answer(load(folder), request), "2 4 5 0 1 3");
  scratch_write_text(folder, "vocab.txt",
                     "\xEF\xBB\xBF[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\ncafe\r\n##s\r\nCafé");
  CU_ASSERT_STRING_EQUAL(answer(load(folder), request), "2 4 5 0 1 3");
  scratch_write_text(
      folder, "tokenizer_config.json",
      "{\"do_lower_case\": false, \"model_max_length\": 1000000000000000019884624838656}");
  scratch_write_text(folder, "added_tokens.json", "{\"x\": 7}");
  CU_ASSERT_STRING_EQUAL(answer(load(folder), request), "2 6 5 0 7 3");

  const kerf_tokenizer *tokenizer;
  scratch_write_text(folder, "vocab.txt", "[UNK]\ncaf\xE9\n");
  EXPECT_ERROR(kerf_tokenizer_load(&test_arena, (kerf_tokenizer_files){folder}, &tokenizer),
               KERF_INVALID, "vocab.txt:2");
  scratch_write_text(folder, "vocab.txt", "[UNK]\n");
  EXPECT_ERROR(kerf_tokenizer_load(&test_arena, (kerf_tokenizer_files){folder}, &tokenizer),
               KERF_INVALID, "lacks the token '[CLS]'");
  scratch_write_text(folder, "tokenizer_config.json",
                     "{\"tokenizer_class\": \"BertJapaneseTokenizer\"}");
  EXPECT_ERROR(kerf_tokenizer_load(&test_arena, (kerf_tokenizer_files){folder}, &tokenizer),
               KERF_UNSUPPORTED, "tokenizer_class BertJapaneseTokenizer");
}

static void refuses_bad_text(void) {
  static const char *const invalid[] = {"ab\x80", "ab\xC0\xAF", "ab\xED\xA0\x80",
                                        "ab\xF4\x90\x80\x80", "ab\xE2\x82"};
  const char *folder = scratch_folder();
  scratch_write_text(folder, "vocab.txt", vocabulary);
  const kerf_tokenizer *tokenizer = load(folder);
  kerf_encoding out;
  for (size_t i = 0; i < KERF_COUNT(invalid); i++)
    EXPECT_ERROR(kerf_tokenizer_encode(tokenizer, &test_arena,
                                       &(kerf_encode_request){text_of(invalid[i])}, &out),
                 KERF_INVALID, "byte 2 is");
  kerf_encode_request request = {
      {KERF_NEW(&test_arena, char, KERF_MAX_TEXT_BYTES + 1), KERF_MAX_TEXT_BYTES + 1}};
  EXPECT_ERROR(kerf_tokenizer_encode(tokenizer, &test_arena, &request, &out), KERF_INVALID,
               "limit of 16 MB");
  request = (kerf_encode_request){text_of("a"), text_of("b"), 2};
  EXPECT_ERROR(kerf_tokenizer_encode(tokenizer, &test_arena, &request, &out), KERF_INVALID,
               "3 special ones");
}

static void refuses_a_tokenizer_that_it_would_get_wrong(void) {
  static const struct {
    const char *part;  // With ' for ". It replaces a sound part of that name.
    kerf_code code;
    const char *message;
  } cases[] = {
      {"'model': null", KERF_INVALID, "has no 'model'"},
      {"'model': {'type': 'WordLevel'}", KERF_UNSUPPORTED, "model 'WordLevel'"},
      {"'model': {'type': 'WordPiece', 'vocab': {'a': -1}}", KERF_INVALID, "the id of 'a'"},
      {"'model': {'vocab': {'a': 0}, 'merges': ['a a']}", KERF_INVALID, "lacks the token 'aa'"},
      {"'model': {'vocab': {'a': 0}, 'merges': [['a']]}", KERF_INVALID, "merge 1 is not a pair"},
      {"'model': {'vocab': {'a': 0}, 'merges': [], 'dropout': 0.1}", KERF_UNSUPPORTED, "dropout"},
      {"'model': {'vocab': [['a', 0]], 'unk_id': 1}", KERF_INVALID, "unk_id"},
      {"'normalizer': {'type': 'Novel'}", KERF_UNSUPPORTED, "normalizer 'Novel'"},
      {"'normalizer': {'type': 'Precompiled', 'precompiled_charsmap': '/////w=='}", KERF_INVALID,
       "damaged"},
      {"'pre_tokenizer': {'type': 'UnicodeScripts'}", KERF_UNSUPPORTED, "'UnicodeScripts'"},
      {"'pre_tokenizer': {'type': 'Split', 'pattern': {'Regex': '('}}", KERF_INVALID,
       "regular expression"},
      {"'added_tokens': [{'id': 1}]", KERF_INVALID, "needs a content"},
      {"'post_processor': {'type': 'BertProcessing'}", KERF_INVALID, "lacks an id"},
      {"'post_processor': {'type': 'TemplateProcessing'}", KERF_INVALID, "each text once"},
      {"\n'model' 3", KERF_INVALID, "tokenizer.json:2"},
  };
  const char *folder = scratch_folder();
  for (size_t i = 0; i < KERF_COUNT(cases); i++) {
    char *text =
        kerf_arena_printf(&test_arena, "{'model': {'vocab': [['a', 0]]}, %s}", cases[i].part);
    for (char *quote; (quote = strchr(text, '\''));) *quote = '"';
    scratch_write_text(folder, "tokenizer.json", text);
    const kerf_tokenizer *tokenizer;
    EXPECT_ERROR(kerf_tokenizer_load(&test_arena, (kerf_tokenizer_files){folder}, &tokenizer),
                 cases[i].code, cases[i].message);
  }
}

// Replaces a value somewhere in the tree, and seldom in a long list.
static void damage(json_t *tree, kerf_random *random) {
  static const char *const values[] = {"null",  "true",  "-1",           "7",  "4e9", "0.5", "\"\"",
                                       "\" \"", "\"é\"", "\"AAAAAAAA\"", "[]", "{}"};
  size_t count = json_is_object(tree) ? json_object_size(tree) : json_array_size(tree);
  size_t index = kerf_random_bits(random) % count;
  void *entry = json_object_iter(tree);
  for (size_t i = 0; entry && i < index; i++) entry = json_object_iter_next(tree, entry);
  json_t *child = entry ? json_object_iter_value(entry) : json_array_get(tree, index);
  if ((json_object_size(child) || json_array_size(child)) && kerf_random_bits(random) % 8) {
    damage(child, random);
    return;
  }
  json_t *value =
      json_loads(values[kerf_random_bits(random) % KERF_COUNT(values)], JSON_DECODE_ANY, NULL);
  REQUIRE((entry ? json_object_iter_set_new(tree, entry, value)
                 : json_array_set_new(tree, index, value)) == 0);
}

static void check_damaged(__attribute__((unused)) const kerf_tokenizer *sound,
                          __attribute__((unused)) const json_t *shared, const json_t *own) {
  const char *folder = scratch_folder();
  kerf_random random = {11};
  for (int trip = 0; trip < 60; trip++) {
    json_t *copy = json_deep_copy(json_object_get(own, "tokenizer"));
    damage(copy, &random);
    REQUIRE(json_dump_file(copy, scratch_write_text(folder, "tokenizer.json", ""), 0) == 0);
    json_decref(copy);
    const kerf_tokenizer *tokenizer = NULL;
    kerf_encoding out = {0};
    kerf_encode_request request = {random_text(&random, 24)};
    request.second = random_text(&random, 24);
    kerf_status status =
        kerf_tokenizer_load(&test_arena, (kerf_tokenizer_files){folder}, &tokenizer);
    if (!status) status = kerf_tokenizer_encode(tokenizer, &test_arena, &request, &out);
    CU_ASSERT(!status || kerf_status_code(status) == KERF_INVALID ||
              kerf_status_code(status) == KERF_UNSUPPORTED);
    kerf_status_free(status);
    for (int i = 0; i < out.count; i++)
      REQUIRE(out.tokens[i].id >= 0 && out.tokens[i].id < tokenizer->id_limit);
  }
}

static void a_damaged_file_is_refused_or_gives_ids_in_range(void) { for_each_case(check_damaged); }

TEST_MAIN(TEST(a_damaged_file_is_refused_or_gives_ids_in_range),
          TEST(every_stage_gives_what_tokenizers_does),
          TEST(a_limit_keeps_the_first_tokens_and_offsets_are_of_whole_characters),
          TEST(reading_only_the_start_of_a_text_changes_nothing),
          TEST(vocab_txt_follows_its_settings_however_it_was_saved), TEST(refuses_bad_text),
          TEST(refuses_a_tokenizer_that_it_would_get_wrong))
