// Byte-pair encoding: a word starts as its characters, and neighbours merge, best rank first.
#include <string.h>

#include "base/text.h"
#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"

typedef struct merge {
  int32_t pair[2];  // Its key in the model's merges.
  int32_t rank, result;
} merge;

// In a list by index, where -1 is none. One that has merged into its neighbour has the id -1.
typedef struct symbol {
  int32_t id, previous, next;
  int32_t begin, end;
} symbol;

typedef struct merger {
  const kerf_word_model *model;
  kerf_arena *arena;
  KERF_ARRAY(symbol) symbols;
  KERF_ARRAY(uint64_t) heap;  // Of a rank above the index of the left symbol; least first.
} merger;

static const merge *merge_at(const merger *m, int left) {
  if (left < 0 || m->symbols.at[left].next < 0) return NULL;
  int32_t pair[2] = {m->symbols.at[left].id, m->symbols.at[m->symbols.at[left].next].id};
  return kerf_map_get(&m->model->merges, pair, sizeof pair);
}

static void offer(merger *m, int left) {
  const merge *found = merge_at(m, left);
  if (!found) return;
  uint64_t entry = (uint64_t)found->rank << 32 | (uint32_t)left;
  KERF_PUSH(m->arena, m->heap, entry);
  int at = m->heap.count - 1;
  for (; at > 0 && m->heap.at[(at - 1) / 2] > entry; at = (at - 1) / 2)
    m->heap.at[at] = m->heap.at[(at - 1) / 2];
  m->heap.at[at] = entry;
}

static uint64_t take_best(merger *m) {
  uint64_t *heap = m->heap.at, best = heap[0], last = heap[--m->heap.count];
  int at = 0;
  for (int child = 1; child < m->heap.count; at = child, child = 2 * at + 1) {
    child += child + 1 < m->heap.count && heap[child + 1] < heap[child];
    if (heap[child] >= last) break;
    heap[at] = heap[child];
  }
  heap[at] = last;
  return best;
}

static void merge_all(merger *m) {
  for (int i = 0; i < m->symbols.count; i++) offer(m, i);
  while (m->heap.count) {
    uint64_t entry = take_best(m);
    int index = (int)(uint32_t)entry;
    const merge *found = merge_at(m, index);
    if (!found || (uint64_t)found->rank != entry >> 32) continue;  // A neighbour has changed.
    symbol *left = &m->symbols.at[index], *right = &m->symbols.at[left->next];
    *left = (symbol){found->result, left->previous, right->next, left->begin, right->end};
    right->id = -1;
    if (left->next >= 0) m->symbols.at[left->next].previous = index;
    offer(m, left->previous);
    offer(m, index);
  }
}

static void add_symbol(merger *m, int32_t id, int begin, int end) {
  int index = m->symbols.count;
  if (index) m->symbols.at[index - 1].next = index;
  KERF_PUSH(m->arena, m->symbols, (symbol){id, index - 1, -1, begin, end});
}

static bool add_as_bytes(merger *m, const kerf_text *key, int begin, int end) {
  if (!m->model->byte_fallback) return false;
  int32_t *ids = KERF_NEW(m->arena, int32_t, key->length);
  if (!kerf_vocabulary_spell(m->model, key->data, (int)key->length, ids)) return false;
  for (size_t i = 0; i < key->length; i++) add_symbol(m, ids[i], begin, end);
  return true;
}

static void add_characters(merger *m, kerf_span word) {
  const kerf_word_model *model = m->model;
  kerf_text key = {.arena = m->arena};
  bool after_unknown = false;
  for (int at = 0, end; at < word.length; at = end) {
    end = at + kerf_utf8_width(word.bytes[at]);
    key.length = 0;
    if (at) kerf_text_append(&key, model->prefix, strlen(model->prefix));
    kerf_text_append(&key, word.bytes + at, end - at);
    if (end == word.length) kerf_text_append(&key, model->suffix, strlen(model->suffix));
    const kerf_piece *piece = kerf_vocabulary_find(model, key.data, (int)key.length);
    if (piece) add_symbol(m, piece->id, at, end);
    bool is_unknown = !piece && !add_as_bytes(m, &key, at, end) && model->unknown >= 0;
    if (is_unknown && after_unknown && model->fuse_unknown)
      m->symbols.at[m->symbols.count - 1].end = end;
    else if (is_unknown)
      add_symbol(m, model->unknown, at, end);
    after_unknown = is_unknown;
  }
}

static void tokenize(const kerf_word_model *self, kerf_tokenizing *work, kerf_span word) {
  const kerf_piece *whole =
      self->ignore_merges ? kerf_vocabulary_find(self, word.bytes, word.length) : NULL;
  if (whole) {
    kerf_put_token(work, whole->id, word, 0, word.length);
    return;
  }
  merger m = {self, work->arena};
  add_characters(&m, word);
  merge_all(&m);
  for (int i = 0; i < m.symbols.count; i++) {
    const symbol *s = &m.symbols.at[i];
    if (s->id >= 0) kerf_put_token(work, s->id, word, s->begin, s->end);
  }
}

static kerf_status add_merge(const kerf_tokenizer_source *source, const char *left,
                             const char *right) {
  kerf_word_model *model = &source->tokenizer->model;
  if (!left || !right || strncmp(right, model->prefix, strlen(model->prefix)) != 0)
    return KERF_BAD_TOKENIZER(source, "merge %d is not a pair of tokens", model->merge_count + 1);
  merge *entry = KERF_NEW(source->arena, merge, 1);
  entry->rank = model->merge_count++;
  KERF_TRY(kerf_vocabulary_id(source, left, &entry->pair[0]));
  KERF_TRY(kerf_vocabulary_id(source, right, &entry->pair[1]));
  const char *joined =
      kerf_arena_printf(source->arena, "%s%s", left, right + strlen(model->prefix));
  KERF_TRY(kerf_vocabulary_id(source, joined, &entry->result));
  kerf_map_put(&model->merges, source->arena, entry->pair, sizeof entry->pair, entry);
  return NULL;
}

kerf_status kerf_bpe_add_merge_line(const kerf_tokenizer_source *source, kerf_string line) {
  char *left = kerf_arena_string(source->arena, line.bytes, line.length);
  if (strncmp(left, "#version", strlen("#version")) == 0) return NULL;
  char *space = strchr(left, ' ');
  if (space) *space = 0;
  return add_merge(source, left, space ? space + 1 : NULL);
}

kerf_status kerf_bpe_read(const kerf_tokenizer_source *source, const json_t *json) {
  kerf_word_model *model = &source->tokenizer->model;
  if (json_number_value(json_object_get(json, "dropout")) > 0)
    return KERF_ERROR_IN(source->path, KERF_UNSUPPORTED,
                         "dropout is set, which makes the tokens random; set it to null");
  model->tokenize = tokenize;
  model->prefix = kerf_arena_printf(source->arena, "%s",
                                    kerf_json_get_text(json, "continuing_subword_prefix", ""));
  model->suffix =
      kerf_arena_printf(source->arena, "%s", kerf_json_get_text(json, "end_of_word_suffix", ""));
  model->byte_fallback = kerf_json_get_flag(json, "byte_fallback", false);
  model->fuse_unknown = kerf_json_get_flag(json, "fuse_unk", false);
  model->ignore_merges = kerf_json_get_flag(json, "ignore_merges", false);
  model->unknown = -1;
  const char *unknown = kerf_json_get_text(json, "unk_token", NULL);
  if (unknown) KERF_TRY(kerf_vocabulary_id(source, unknown, &model->unknown));
  return json ? kerf_bpe_read_merges(source, json_object_get(json, "merges")) : NULL;
}

kerf_status kerf_bpe_read_merges(const kerf_tokenizer_source *source, const json_t *merges) {
  if (!json_is_array(merges)) return KERF_BAD_TOKENIZER(source, "merges must be a list");
  for (size_t i = 0; i < json_array_size(merges); i++) {
    const json_t *entry = json_array_get(merges, i);
    kerf_string line = {json_string_value(entry), json_string_length(entry)};
    KERF_TRY(line.bytes ? kerf_bpe_add_merge_line(source, line)
                        : add_merge(source, json_string_value(json_array_get(entry, 0)),
                                    json_string_value(json_array_get(entry, 1))));
  }
  return NULL;
}
