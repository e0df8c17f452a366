// Reading the examples, and tokenizing them.
#include "jobs/finetune/examples.h"

#include <string.h>

#include "formats/records/listing.h"
#include "jobs/text/rows.h"

static const char SPACES[] = " \t\r\n", MARK[] = {KERF_ITEM_MARK, 0};

void kerf_dataset_release(kerf_dataset *data) {
  kerf_records_close(data->records);
  kerf_arena_release(&data->arena);
  kerf_arena_release(&data->texts);
  *data = (kerf_dataset){0};
}

static kerf_string keep(kerf_arena *arena, kerf_string text) {
  if (text.bytes) text.bytes = kerf_arena_string(arena, text.bytes, text.length);
  return text;
}

// A table's cell may hold a list as Python or JSON writes one, and tags with spaces between them.
static void split_labels(kerf_arena *arena, kerf_cell cell, bool are_tags, kerf_example *out) {
  char *text = kerf_arena_string(arena, cell.value.bytes, cell.value.length), *rest;
  bool is_written_list = cell.kind == KERF_CELL_TEXT && *text == '[' && kerf_ends_with(text, "]");
  out->has_list = is_written_list || cell.kind == KERF_CELL_LIST;
  if (is_written_list) text[0] = text[strlen(text) - 1] = ' ';
  const char *marks = is_written_list ? "," : are_tags && !out->has_list ? SPACES : MARK;
  const char *around = is_written_list ? " \t\r\n'\"" : SPACES;
  for (char *name = strtok_r(text, marks, &rest); name; name = strtok_r(NULL, marks, &rest)) {
    name += strspn(name, around);
    for (size_t end = strlen(name); end && strchr(around, name[end - 1]);) name[--end] = 0;
    if (*name) KERF_PUSH(arena, out->names, name);
  }
}

static kerf_status read_file(kerf_dataset *data, const kerf_records_options *options, bool are_tags,
                             kerf_examples *out) {
  KERF_TRY(kerf_records_open(options, &data->records));
  for (kerf_record record;;) {
    KERF_TRY(kerf_records_next(data->records, &record));
    if (!record.text.bytes) break;
    if (record.line < 0 || (!options->id_field && !record.text.length)) continue;
    kerf_example e = {options->path, record.line, keep(&data->texts, record.text),
                      keep(&data->texts, record.pair)};
    if (record.id.value.bytes) split_labels(&data->texts, record.id, are_tags, &e);
    if (options->id_field && !e.names.count && !e.has_list)
      return KERF_BAD_EXAMPLE(&e, "the record has no label in '%s'", options->id_field);
    KERF_PUSH(&data->arena, *out, e);
  }
  kerf_records_close(data->records);
  data->records = NULL;
  return NULL;
}

static kerf_status read_input(kerf_dataset *data, kerf_records_options options, bool are_tags,
                              kerf_examples *out) {
  kerf_texts paths = {0};
  int before = out->count;
  const char *input = options.path;
  KERF_TRY(kerf_list_records(&data->arena, &options, NULL, &paths));
  for (int i = 0; i < paths.count; i++) {
    options.path = paths.at[i];
    KERF_TRY(read_file(data, &options, are_tags, out));
  }
  return out->count > before ? NULL : KERF_ERROR_IN(input, KERF_INVALID, "has no records");
}

kerf_status kerf_read_examples(kerf_dataset *data, const kerf_finetune_options *o,
                               const kerf_notifier *notifier) {
  const char **fields = KERF_NEW(&data->arena, const char *, o->field_count + 1);
  for (int i = 0; i < o->field_count; i++) fields[i] = o->fields[i];
  kerf_records_options options = {
      o->eval,        o->format,     fields,         o->encoding,         o->quoting,
      o->header_line, o->pair_field, o->label_field, .takes_lists = true, .notifier = *notifier};
  bool are_tags = strcmp(o->task, "tag") == 0;
  for (int i = 0; i < o->input_count; i++) {
    options.path = o->inputs[i];
    KERF_TRY(read_input(data, options, are_tags, &data->train));
  }
  options.path = o->eval;
  return o->eval ? read_input(data, options, are_tags, &data->eval) : NULL;
}

typedef KERF_ARRAY(int) offsets;

// Gives each word's end. A text that was a list has one word for each item, and gets spaces between
// them.
static offsets find_words(kerf_arena *scratch, kerf_string text) {
  offsets ends = {0};
  char *bytes = (char *)text.bytes;
  bool is_list = memchr(bytes, KERF_ITEM_MARK, text.length) != NULL;
  for (size_t at = 0; at <= text.length; at++) {
    bool is_gap = is_list ? at == text.length || bytes[at] == KERF_ITEM_MARK
                          : strchr(SPACES, bytes[at]) && at && !strchr(SPACES, bytes[at - 1]);
    if (is_gap) KERF_PUSH(scratch, ends, (int)at);
    if (bytes[at] == KERF_ITEM_MARK) bytes[at] = ' ';
  }
  return ends;
}

// A word's tag goes to its first token. One that is only the space before a word is passed over.
static void tag_tokens(const kerf_example *e, offsets ends, const kerf_encoding *row) {
  for (int i = 0, word = 0, tagged = -1; i < row->count; i++) {
    const kerf_token *token = &row->tokens[i];
    if (token->text != 0 || token->end <= token->begin || e->text.bytes[token->end - 1] == ' ')
      continue;
    while (word + 1 < ends.count && token->end > ends.at[word]) word++;
    if (word > tagged && word < ends.count) e->tokens->at[i].target = e->labels[word];
    tagged = word;
  }
}

static kerf_status tokenize(kerf_arena *scratch, kerf_dataset *data, const kerf_text_model *model,
                            kerf_example *e, bool *is_truncated) {
  bool is_apart = data->objective == KERF_PAIRS;
  offsets ends = find_words(scratch, e->text);
  if (e->pair.bytes) find_words(scratch, e->pair);
  if (data->objective == KERF_TAGS && ends.count != e->names.count)
    return KERF_BAD_EXAMPLE(e, "the text has %d words, and there are %d tags", ends.count,
                            e->names.count);
  e->text_hash = kerf_digest(0, e->text.bytes, e->text.length);
  for (int side = 0; side <= is_apart; side++) {
    kerf_rows rows;
    KERF_TRY_IN(
        kerf_encode_rows(model, scratch, side ? e->pair : e->text,
                         e->pair.bytes && !is_apart ? &e->pair : NULL, KERF_NO_WINDOWS, &rows),
        "tokenizing %s:%" PRId64, e->path, e->line);
    const kerf_encoding *row = rows.at;
    if (!row->count) return KERF_BAD_EXAMPLE(e, "the text has no tokens");
    kerf_token_list *list = &e->tokens[side];
    *list = (kerf_token_list){KERF_NEW(&data->arena, kerf_tagged_token, row->count), row->count};
    for (int i = 0; i < row->count; i++) {
      const kerf_token *token = &row->tokens[i];
      bool may_be_masked = data->objective == KERF_MASKED_WORDS && token->text >= 0;
      list->at[i] =
          (kerf_tagged_token){token->id, token->type, may_be_masked ? token->id : KERF_NO_TARGET};
    }
    if (data->objective == KERF_TAGS) tag_tokens(e, ends, row);
    *is_truncated |= row->truncated;
  }
  return NULL;
}

static uint64_t hash_example(uint64_t hash, const kerf_example *e) {
  for (int side = 0; side < 2; side++)
    hash = kerf_digest(hash, e->tokens[side].at, e->tokens[side].count * sizeof(kerf_tagged_token));
  hash = kerf_digest(hash, &e->value, sizeof e->value);
  return e->labels ? kerf_digest(hash, e->labels, e->names.count * sizeof *e->labels) : hash;
}

static kerf_status tokenize_all(kerf_arena *scratch, kerf_dataset *data,
                                const kerf_text_model *model, const kerf_notifier *notifier) {
  int truncated = 0, count = data->train.count + data->eval.count;
  for (int i = 0; i < count; i++) {
    bool is_truncated = false, trains = i < data->train.count;
    kerf_example *e = trains ? &data->train.at[i] : &data->eval.at[i - data->train.count];
    kerf_arena_rewind(scratch, (kerf_arena_mark){0});
    KERF_TRY(tokenize(scratch, data, model, e, &is_truncated));
    truncated += is_truncated;
    data->hash = hash_example(data->hash, e);
  }
  if (truncated)
    kerf_notify(notifier, "%d of %d records are truncated to %d tokens", truncated, count,
                model->max_tokens);
  kerf_arena_release(&data->texts);
  return NULL;
}

kerf_status kerf_tokenize_examples(kerf_dataset *data, const kerf_text_model *model,
                                   const kerf_notifier *notifier) {
  KERF_RETURN_GUARDED(scratch, tokenize_all(scratch, data, model, notifier));
}
