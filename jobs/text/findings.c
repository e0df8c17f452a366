// Reads a head's logits as Transformers' pipelines do.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/shape.h"
#include "jobs/text/rows.h"

enum { MAX_ANSWER_TOKENS = 15 };

static int by_falling_score(const void *left, const void *right) {
  const kerf_finding *a = left, *b = right;
  if (a->score == b->score || isnan(a->score) || isnan(b->score)) return strcmp(a->label, b->label);
  return a->score > b->score ? -1 : 1;
}

static void read_labels(kerf_arena *arena, const kerf_text_model *model, kerf_findings *findings,
                        float *logits) {
  kerf_text_model_score(model, logits);
  for (int i = 0; i < model->label_count; i++)
    KERF_PUSH(arena, findings->found, (kerf_finding){model->labels[i], logits[i]});
  qsort(findings->found.at, findings->found.count, sizeof(kerf_finding), by_falling_score);
}

static bool is_same_word(const kerf_token *a, const kerf_token *b) {
  return a->text == b->text && a->word == b->word;
}

// The whole words that tokens `first` to `last` are in, without the spaces that some tokens have.
static kerf_finding words_of(const kerf_findings *findings, const kerf_encoding *row, int first,
                             int last) {
  const kerf_token *tokens = row->tokens;
  while (first > 0 && is_same_word(&tokens[first - 1], &tokens[first])) first--;
  while (last + 1 < row->count && is_same_word(&tokens[last + 1], &tokens[last])) last++;
  kerf_finding found = {.text = tokens[first].text ? findings->pair : findings->text,
                        .begin = tokens[first].begin,
                        .end = (int)kerf_max(tokens[first].begin, tokens[last].end)};
  while (found.begin < found.end && found.text[found.begin] == ' ') found.begin++;
  return found;
}

static kerf_finding label_word(const kerf_text_model *model, const kerf_findings *findings,
                               const kerf_encoding *row, int token, float *logits) {
  float *scores = logits + (size_t)token * model->label_count;
  kerf_text_model_score(model, scores);
  int best = 0;
  for (int i = 1; i < model->label_count; i++)
    if (scores[i] > scores[best]) best = i;
  kerf_finding word = words_of(findings, row, token, token);
  word.label = model->labels[best];
  word.score = scores[best];
  return word;
}

// A word has its first token's label. B-KIND starts an entity, I-KIND goes on with one, and O is
// outside any. An entity has the mean of its words' scores.
static void read_entities(kerf_arena *arena, const kerf_text_model *model, const kerf_encoding *row,
                          float *logits, kerf_findings *findings) {
  const kerf_token *tokens = row->tokens;
  int words = 0;  // In the entity that may go on.
  for (int i = 0; i < row->count; i++) {
    if (tokens[i].text < 0) words = 0;
    if (tokens[i].text < 0 || (i && is_same_word(&tokens[i - 1], &tokens[i]))) continue;
    kerf_finding word = label_word(model, findings, row, i, logits);
    bool starts = strncmp(word.label, "B-", 2) == 0;
    if (starts || strncmp(word.label, "I-", 2) == 0) word.label += 2;
    if (strcmp(word.label, "O") == 0) {
      words = 0;
    } else if (words && !starts &&
               !strcmp(word.label, findings->found.at[findings->found.count - 1].label)) {
      kerf_finding *entity = &findings->found.at[findings->found.count - 1];
      entity->score += (word.score - entity->score) / ++words;
      entity->end = word.end;
    } else {
      KERF_PUSH(arena, findings->found, word);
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

static void read_answer(kerf_arena *arena, const kerf_encoding *encoding, float *starts,
                        float *ends, kerf_findings *findings) {
  to_probabilities(encoding, starts);
  to_probabilities(encoding, ends);
  for (int first = 0; first < encoding->count; first++)
    for (int last = first; last < kerf_min(encoding->count, first + MAX_ANSWER_TOKENS) &&
                           encoding->tokens[last].text == 1;
         last++) {
      double score = (double)starts[first] * ends[last];
      if (findings->found.count && !(score > findings->found.at[0].score)) continue;
      findings->found.count = 0;
      KERF_PUSH(arena, findings->found, words_of(findings, encoding, first, last));
      findings->found.at[0].score = score;
    }
}

static void read_masks(kerf_arena *arena, const kerf_text_model *model, const kerf_encoding *row,
                       const float *results, kerf_findings *findings) {
  int32_t mask = kerf_tokenizer_mask_id(model->tokenizer);
  for (int i = 0; i < row->count; i++, results += (ptrdiff_t)2 * KERF_FILLED_WORDS)
    for (int k = 0; k < KERF_FILLED_WORDS && row->tokens[i].id == mask && row->tokens[i].text >= 0;
         k++) {
      kerf_finding word = words_of(findings, &(kerf_encoding){&row->tokens[i], 1}, 0, 0);
      word.label = kerf_tokenizer_decode(model->tokenizer, arena,
                                         model->pieces[(int)results[KERF_FILLED_WORDS + k]]);
      word.score = results[k];
      KERF_PUSH(arena, findings->found, word);
    }
}

void kerf_read_findings(kerf_arena *arena, const kerf_text_model *model, const kerf_encoding *row,
                        float *logits, kerf_findings *findings) {
  if (model->fills_masks) read_masks(arena, model, row, logits, findings);
  if (model->head == KERF_HEAD_SEQUENCE) read_labels(arena, model, findings, logits);
  if (model->head == KERF_HEAD_TOKENS) read_entities(arena, model, row, logits, findings);
  if (model->head == KERF_HEAD_SPAN) read_answer(arena, row, logits, logits + row->count, findings);
}
