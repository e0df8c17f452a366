// Reads a head's logits as Transformers' pipelines do, and prints what they say.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/tokenizer/unicode.h"
#include "launch/report/print.h"
#include "launch/text/texts.h"

enum { MAX_ANSWER_TOKENS = 15 };

// Returns a copy of one row of a result.
static float *logits_of(kerf_cli *cli, int result, int row) {
  const kerf_tensor *tensor = kerf_runner_result(cli->runner, result);
  size_t bytes = kerf_type_bytes(&tensor->type) / tensor->type.shape.dims[0];
  return kerf_arena_copy(&cli->arena, (const char *)tensor->data + row * bytes, bytes);
}

static int by_falling_score(const void *left, const void *right) {
  const kerf_finding *a = left, *b = right;
  if (a->score == b->score || isnan(a->score) || isnan(b->score)) return strcmp(a->label, b->label);
  return a->score > b->score ? -1 : 1;
}

static void read_labels(kerf_arena *arena, const kerf_text_model *model, kerf_text_item *item,
                        float *logits) {
  kerf_text_model_score(model, logits);
  for (int i = 0; i < model->label_count; i++)
    KERF_PUSH(arena, item->findings, (kerf_finding){model->labels[i], logits[i]});
  qsort(item->findings.at, item->findings.count, sizeof(kerf_finding), by_falling_score);
}

static bool is_same_word(const kerf_token *a, const kerf_token *b) {
  return a->text == b->text && a->word == b->word;
}

// The whole words that tokens `first` to `last` are in, without the spaces that some tokens have.
static kerf_finding words_of(const kerf_text_row *row, int first, int last) {
  const kerf_token *tokens = row->encoding.tokens;
  while (first > 0 && is_same_word(&tokens[first - 1], &tokens[first])) first--;
  while (last + 1 < row->encoding.count && is_same_word(&tokens[last + 1], &tokens[last])) last++;
  kerf_finding found = {.text = tokens[first].text ? row->item->pair : row->item->text,
                        .begin = tokens[first].begin,
                        .end = (int)kerf_max(tokens[first].begin, tokens[last].end)};
  while (found.begin < found.end && found.text[found.begin] == ' ') found.begin++;
  return found;
}

static kerf_finding label_word(const kerf_text_model *model, const kerf_text_row *row, int token,
                               float *logits) {
  float *scores = logits + (size_t)token * model->label_count;
  kerf_text_model_score(model, scores);
  int best = 0;
  for (int i = 1; i < model->label_count; i++)
    if (scores[i] > scores[best]) best = i;
  kerf_finding word = words_of(row, token, token);
  word.label = model->labels[best];
  word.score = scores[best];
  return word;
}

// A word has its first token's label. B-KIND starts an entity, I-KIND goes on with one, and O is
// outside any. An entity has the mean of its words' scores.
static void read_entities(kerf_arena *arena, const kerf_text_model *model, const kerf_text_row *row,
                          float *logits) {
  const kerf_token *tokens = row->encoding.tokens;
  kerf_text_item *item = row->item;
  int words = 0;  // In the entity that may go on.
  for (int i = 0; i < row->encoding.count; i++) {
    if (tokens[i].text < 0) words = 0;
    if (tokens[i].text < 0 || (i && is_same_word(&tokens[i - 1], &tokens[i]))) continue;
    kerf_finding word = label_word(model, row, i, logits);
    bool starts = strncmp(word.label, "B-", 2) == 0;
    if (starts || strncmp(word.label, "I-", 2) == 0) word.label += 2;
    if (strcmp(word.label, "O") == 0) {
      words = 0;
    } else if (words && !starts &&
               !strcmp(word.label, item->findings.at[item->findings.count - 1].label)) {
      kerf_finding *entity = &item->findings.at[item->findings.count - 1];
      entity->score += (word.score - entity->score) / ++words;
      entity->end = word.end;
    } else {
      KERF_PUSH(arena, item->findings, word);
      words = 1;
    }
  }
}

// The first token, which stands for no answer, takes its share of the probability.
static void to_probabilities(const kerf_encoding *encoding, float *logits) {
  for (int i = 1; i < encoding->count; i++)
    if (encoding->tokens[i].text != 1) logits[i] = -INFINITY;
  kerf_softmax_of(logits, encoding->count);
}

static void read_answer(kerf_arena *arena, const kerf_text_row *row, float *starts, float *ends) {
  const kerf_encoding *encoding = &row->encoding;
  kerf_text_item *item = row->item;
  to_probabilities(encoding, starts);
  to_probabilities(encoding, ends);
  for (int first = 0; first < encoding->count; first++)
    for (int last = first; last < kerf_min(encoding->count, first + MAX_ANSWER_TOKENS) &&
                           encoding->tokens[last].text == 1;
         last++) {
      double score = (double)starts[first] * ends[last];
      if (item->findings.count && !(score > item->findings.at[0].score)) continue;
      item->findings.count = 0;
      KERF_PUSH(arena, item->findings, words_of(row, first, last));
      item->findings.at[0].score = score;
    }
}

void kerf_read_findings(kerf_cli *cli, const kerf_text_model *model, const kerf_text_row *row,
                        int index) {
  float *logits = logits_of(cli, 0, index);
  if (model->head == KERF_HEAD_SEQUENCE) read_labels(&cli->arena, model, row->item, logits);
  if (model->head == KERF_HEAD_TOKENS) read_entities(&cli->arena, model, row, logits);
  if (model->head == KERF_HEAD_SPAN)
    read_answer(&cli->arena, row, logits, logits_of(cli, 1, index));
}

static const char *words_in(kerf_arena *arena, const kerf_finding *found) {
  return kerf_arena_string(arena, found->text + found->begin, found->end - found->begin);
}

static int characters_before(const char *text, int end) {
  int count = 0;
  for (int at = 0; at < end; at++) count += !kerf_utf8_continues(text[at]);
  return count;
}

static json_t *finding_json(kerf_arena *arena, const kerf_finding *found) {
  const char *words = found->text ? words_in(arena, found) : NULL;
  json_t *json = json_pack("{ss*, so, ss*}", "label", found->label, "score",
                           kerf_json_number(found->score), "text", words);
  if (!words) return json;
  json_object_set_new(json, "start", json_integer(characters_before(found->text, found->begin)));
  json_object_set_new(json, "end", json_integer(characters_before(found->text, found->end)));
  return json;
}

static kerf_status print_json(kerf_arena *arena, kerf_head head, const kerf_text_item *items,
                              int count) {
  const char *key = head == KERF_HEAD_SEQUENCE ? "labels"
                    : head == KERF_HEAD_TOKENS ? "entities"
                                               : "answers";
  json_t *results = json_array();
  bool whole = true;
  for (const kerf_text_item *item = items; item < items + count; item++) {
    json_t *findings = json_array();
    for (int i = 0; i < item->findings.count; i++)
      whole &= json_array_append_new(findings, finding_json(arena, &item->findings.at[i])) == 0;
    json_t *entry = json_pack("{ss, ss*, sb, so}", "text", item->text, "text_pair", item->pair,
                              "truncated", item->truncated, key, findings);
    whole &= json_array_append_new(results, entry) == 0;
  }
  if (whole) return kerf_json_print(json_pack("{so}", "results", results), false);
  json_decref(results);
  return kerf_out_of_memory();
}

static const char *excerpt(kerf_arena *arena, const char *text) {
  enum { MOST = 72 };
  if (strlen(text) <= MOST) return kerf_printable(arena, text);
  int length = kerf_utf8_previous(text, MOST - 2);
  return kerf_printable(arena, kerf_arena_printf(arena, "%.*s...", length, text));
}

static void print_item(kerf_arena *arena, const kerf_text_item *item) {
  printf("%s", excerpt(arena, item->text));
  if (item->pair) printf(" | %s", excerpt(arena, item->pair));
  printf(item->findings.count ? "\n" : "\n  nothing found\n");
  kerf_table table = {arena, "><"};
  for (int i = 0; i < item->findings.count; i++) {
    const kerf_finding *found = &item->findings.at[i];
    kerf_table_row(&table, "%.4f\t%s%s%s", found->score,
                   found->label ? kerf_printable(arena, found->label) : "",
                   found->label && found->text ? ": " : "",
                   found->text ? kerf_printable(arena, words_in(arena, found)) : "");
  }
  kerf_table_print(&table, 2);
}

kerf_status kerf_print_findings(kerf_cli *cli, const kerf_text_model *model,
                                const kerf_text_item *items, int count) {
  if (cli->options.json) return print_json(&cli->arena, model->head, items, count);
  for (int i = 0; i < count; i++) print_item(&cli->arena, &items[i]);
  return NULL;
}
