#include "jobs/finetune/scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WANTED, GIVEN, BOTH };
enum { RIVALS = 1000, DEEP_RANK = 10 };  // A text's pair is ranked among so many.

static void count_label(kerf_scoring_run *run, int label, bool is_wanted, bool is_given) {
  run->by_label[label][WANTED] += is_wanted;
  run->by_label[label][GIVEN] += is_given;
  run->by_label[label][BOTH] += is_wanted && is_given;
}

static const char *kind_of(const char *tag) {
  return *tag && strchr("BIES", *tag) && tag[1] == '-' ? tag + 2 : tag;
}

// The word after the entity that starts at `first`, or `first` if none does. As in CoNLL's scorer,
// an I- tag starts one too, unless it goes on from its own kind.
static int entity_end(const char *const *tags, int count, int first) {
  const char *kind = kind_of(tags[first]);
  bool goes_on = first && strcmp(kind, kind_of(tags[first - 1])) == 0 &&
                 !kerf_starts_with(tags[first], "B-") && !kerf_starts_with(tags[first], "S-");
  if (goes_on || strcmp(kind, "O") == 0) return first;
  int end = first + 1;
  while (end < count && strcmp(kind, kind_of(tags[end])) == 0 &&
         !kerf_starts_with(tags[end], "B-") && !kerf_starts_with(tags[end], "S-"))
    end++;
  return end;
}

// All entities count under the first label.
static void score_entities(kerf_scoring_run *run, const kerf_token_list *tokens,
                           const float *given) {
  kerf_arena_mark mark = kerf_arena_here(run->arena);
  const char **tags[] = {KERF_NEW(run->arena, const char *, tokens->count),
                         KERF_NEW(run->arena, const char *, tokens->count)};
  int words = 0;
  for (int at = 0; at < tokens->count; at++) {
    if (tokens->at[at].target == KERF_NO_TARGET) continue;
    tags[WANTED][words] = run->data->labels.at[tokens->at[at].target];
    tags[GIVEN][words++] = run->data->labels.at[(int)given[at]];
  }
  for (int word = 0; word < words; word++) {
    int wanted = entity_end(tags[WANTED], words, word),
        found = entity_end(tags[GIVEN], words, word);
    run->by_label[0][WANTED] += wanted > word;
    run->by_label[0][GIVEN] += found > word;
    run->by_label[0][BOTH] += wanted > word && wanted == found &&
                              strcmp(kind_of(tags[WANTED][word]), kind_of(tags[GIVEN][word])) == 0;
  }
  kerf_arena_rewind(run->arena, mark);
}

static void score_example(kerf_scoring_run *run, const kerf_training_batch *batch, int index,
                          const kerf_tensor *outputs) {
  const kerf_dataset *data = run->data;
  const kerf_example *e = &data->eval.at[run->examples++];
  int64_t items = outputs->type.shape.dims[1], width = outputs->type.shape.dims[2];
  int sides = 1 + (data->objective == KERF_PAIRS);
  for (int side = 0; side < sides; side++) {
    kerf_seat seat = batch->seats[index * sides + side];
    int64_t first =
        (seat.row * items + (data->objective == KERF_TAGS ? seat.offset : seat.slot)) * width;
    const float *given = (const float *)outputs->data + first;
    if (data->objective == KERF_TAGS) {
      score_entities(run, e->tokens, given);
    } else if (data->objective == KERF_ONE_LABEL) {
      count_label(run, e->labels[0], true, e->labels[0] == (int)*given);
      count_label(run, (int)*given, false, e->labels[0] != (int)*given);
    } else if (data->objective == KERF_MANY_LABELS || data->objective == KERF_RELEVANCE) {
      const float *values = (const float *)batch->args[KERF_STEP_VALUES].data + first;
      bool is_right = true;
      for (int k = 0; k < width; k++) {
        count_label(run, 0, values[k] > 0.5, given[k] > 0);
        is_right &= (values[k] > 0.5) == (given[k] > 0);
      }
      run->right += is_right;
    }
    bool keeps = data->objective == KERF_RELEVANCE || data->objective == KERF_NUMBER ||
                 data->objective == KERF_PAIRS;
    for (int k = 0; keeps && k < width; k++) KERF_PUSH(run->arena, run->outputs, given[k]);
  }
}

void kerf_score_batch(kerf_scoring_run *run, const kerf_training_batch *batch, int count,
                      float loss, const kerf_tensor *outputs) {
  kerf_objective objective = run->data->objective;
  if (!run->by_label)
    run->by_label =
        kerf_arena_alloc(run->arena, run->data->labels.count + 1, sizeof *run->by_label);
  run->loss += loss;
  const kerf_tensor *targets = &batch->args[KERF_STEP_TARGETS];
  for (int64_t i = 0; i < kerf_shape_count(&targets->type.shape); i++) {
    int32_t target = ((const int32_t *)targets->data)[i];
    run->items += target >= 0;
    if (!kerf_has_values(objective) && objective != KERF_PAIRS)
      run->right += ((const float *)outputs->data)[i] == (float)target;
  }
  for (int i = 0; i < count && objective != KERF_MASKED_WORDS; i++)
    score_example(run, batch, i, outputs);
}

// The mean over the labels that were wanted or given.
static double f1_of(const kerf_scoring_run *run) {
  double sum = 0;
  int seen = 0;
  for (int i = 0; i < run->data->labels.count; i++) {
    const int64_t *counts = run->by_label[i];
    if (counts[WANTED] + counts[GIVEN] == 0) continue;
    sum += 2.0 * (double)counts[BOTH] / (double)(counts[WANTED] + counts[GIVEN]);
    seen++;
  }
  return seen ? sum / seen : 0;
}

static double correlation(const kerf_scoring_run *run) {
  double means[2] = {0}, both = 0, squares[2] = {0};
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < run->examples; i++) {
      double x = run->outputs.at[i], y = run->data->eval.at[i].value;
      if (pass == 0) means[0] += x / run->examples, means[1] += y / run->examples;
      if (pass == 0) continue;
      x -= means[0], y -= means[1];
      both += x * y, squares[0] += x * x, squares[1] += y * y;
    }
  return both / sqrt(squares[0] * squares[1]);
}

typedef struct ranked {
  uint64_t query;
  float logit;
  bool is_relevant;
} ranked;

static int by_query_and_logit(const void *left, const void *right) {
  const ranked *a = left, *b = right;
  if (a->query != b->query) return a->query < b->query ? -1 : 1;
  return a->logit > b->logit ? -1 : a->logit < b->logit ? 1 : a->is_relevant - b->is_relevant;
}

// Over the queries that have a relevant text: the mean of 1 over the rank of the first.
static double reciprocal_rank_by_query(const kerf_scoring_run *run) {
  ranked *all = KERF_NEW(run->arena, ranked, run->examples);
  for (int i = 0; i < run->examples; i++)
    all[i] = (ranked){run->data->eval.at[i].text_hash, run->outputs.at[i],
                      run->data->eval.at[i].value > 0.5};
  qsort(all, (size_t)run->examples, sizeof *all, by_query_and_logit);
  double sum = 0;
  int queries = 0;
  for (int i = 0, first = 0, is_found = false; i < run->examples; i++) {
    if (all[i].query != all[first].query) first = i, is_found = false;
    if (all[i].is_relevant && !is_found) sum += 1.0 / (i - first + 1), queries++, is_found = true;
  }
  return queries ? sum / queries : 0;
}

static float dot(const float *a, const float *b, size_t width) {
  float sum = 0;
  for (size_t i = 0; i < width; i++) sum += a[i] * b[i];
  return sum;
}

static bool have_one_pair(const kerf_example *a, const kerf_example *b) {
  kerf_token_list x = a->tokens[1], y = b->tokens[1];
  return x.count == y.count && memcmp(x.at, y.at, x.count * sizeof *x.at) == 0;
}

// A tie counts against the pair, or a model that gave all texts one vector would be perfect.
static void score_retrieval(const kerf_scoring_run *run, kerf_score *out) {
  size_t width = (size_t)(run->outputs.count / run->examples / 2);
  int rivals = (int)kerf_min(RIVALS, run->examples);
  out[0] = (kerf_score){"recall@1"}, out[1] = (kerf_score){"recall@10"},
  out[2] = (kerf_score){"mrr"};
  for (int i = 0; i < run->examples; i++) {
    const float *text = run->outputs.at + 2 * width * i;
    float own = dot(text, text + width, width);
    int rank = 1;
    for (int k = 1; k < rivals; k++) {
      size_t rival = (size_t)((i + k) % run->examples);
      rank += !(dot(text, run->outputs.at + (2 * rival + 1) * width, width) < own) &&
              !have_one_pair(&run->data->eval.at[i], &run->data->eval.at[rival]);
    }
    double shares[] = {rank == 1, rank <= DEEP_RANK, 1.0 / rank};
    for (int s = 0; s < 3; s++) out[s].value += shares[s] / run->examples;
  }
}

int kerf_finish_scores(const kerf_scoring_run *run, kerf_score out[KERF_MOST_SCORES]) {
  double items = (double)kerf_max(run->items, 1);
  out[0] = (kerf_score){"loss", run->loss / items};
  out[1] = (kerf_score){"accuracy", (double)run->right / items};
  out[2] = (kerf_score){"f1", f1_of(run)};
  switch (run->data->objective) {
    case KERF_RELEVANCE: out[3] = (kerf_score){"mrr", reciprocal_rank_by_query(run)}; return 4;
    case KERF_NUMBER: out[1] = (kerf_score){"pearson", correlation(run)}; return 2;
    case KERF_MASKED_WORDS: out[2] = (kerf_score){"perplexity", exp(out[0].value)}; return 3;
    case KERF_PAIRS: score_retrieval(run, out + 1); return 4;
    default: return 3;
  }
}
