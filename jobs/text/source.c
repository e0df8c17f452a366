#include "jobs/text/source.h"

#include <string.h>

#include "base/inputs.h"
#include "base/map.h"
#include "formats/json_values.h"
#include "formats/records/listing.h"

kerf_status kerf_source_list(kerf_source *source, const char *const *inputs, int count,
                             const char *output) {
  kerf_records_options *options = &source->options;
  options->cancelled = &source->cancelled;
  for (int i = 0; i < count; i++) {
    options->path = inputs[i];
    if (!inputs[i]) return KERF_ERROR(KERF_INVALID, "input %d is NULL", i + 1);
    KERF_TRY(kerf_list_records(&source->arena, options, output, &source->paths));
  }
  source->surveys = KERF_NEW(&source->arena, kerf_survey, source->paths.count);
  source->readers = KERF_NEW(&source->arena, kerf_records *, source->paths.count);
  for (int i = 0; i < source->paths.count; i++)
    if (strcmp(source->paths.at[i], "-") != 0) KERF_TRY(kerf_inputs_add_path(source->paths.at[i]));
  return NULL;
}

static kerf_status open_shard(kerf_source *source, int shard, bool is_quiet) {
  kerf_records_options options = source->options;
  options.path = source->paths.at[shard];
  if (is_quiet) options.notifier = (kerf_notifier){0};
  return source->readers[shard] ? NULL : kerf_records_open(&options, &source->readers[shard]);
}

static void close_shard(kerf_source *source, int shard) {
  kerf_records_close(source->readers[shard]);
  source->readers[shard] = NULL;
}

void kerf_source_close(kerf_source *source) {
  for (int i = 0; source->readers && i < source->paths.count; i++) close_shard(source, i);
  kerf_arena_release(&source->arena);
}

// Resume records hold this hash.
static uint64_t hash_record(uint64_t hash, const kerf_record *record) {
  hash = kerf_hash(hash, record->text.bytes, record->text.length);
  if (record->pair.bytes) hash = kerf_hash(hash + 1, record->pair.bytes, record->pair.length);
  if (!record->id.value.bytes) return hash;
  return kerf_hash(hash + 2 + record->id.kind, record->id.value.bytes, record->id.value.length);
}

kerf_status kerf_source_survey(kerf_source *source, int shard) {
  const char *path = source->paths.at[shard];
  kerf_survey *survey = &source->surveys[shard];
  struct stat info;
  KERF_TRY(open_shard(source, shard, false));
  survey->rows = -1;
  if (strcmp(path, "-") == 0 || stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return NULL;
  for (survey->rows = 0;; survey->rows++) {
    kerf_record record;
    KERF_TRY(kerf_records_next(source->readers[shard], &record));
    if (!record.text.bytes) break;
    survey->hash = hash_record(survey->hash, &record);
  }
  kerf_widen_id_type(&survey->id_type, kerf_records_id_type(source->readers[shard]));
  close_shard(source, shard);
  return NULL;
}

void kerf_source_sum_up(kerf_source *source) {
  for (const kerf_survey *s = source->surveys; s < source->surveys + source->paths.count; s++) {
    source->total = source->total < 0 || s->rows < 0 ? -1 : source->total + s->rows;
    kerf_widen_id_type(&source->id_type, s->id_type.name);
  }
}

static kerf_status next_in_shards(kerf_source *source, kerf_record *out) {
  for (; source->shard < source->paths.count; source->shard++) {
    int64_t rows = source->surveys[source->shard].rows, read = source->count - source->shard_start;
    KERF_TRY(open_shard(source, source->shard, true));
    KERF_TRY(kerf_records_next(source->readers[source->shard], out));
    if (rows >= 0 && (read < rows) != (out->text.bytes != NULL))
      return KERF_ERROR_IN(source->paths.at[source->shard], KERF_INVALID,
                           "%s while it was being read", read < rows ? "shrank" : "grew");
    if (out->text.bytes) return NULL;
    close_shard(source, source->shard);
    source->shard_start = source->count;
  }
  return NULL;
}

// Digits in CSV are a number if all ids are, which cannot be known in a pipe.
static void put_id(kerf_source *source, kerf_cell id, kerf_text *out) {
  if (id.kind == KERF_CELL_DIGITS &&
      (source->total < 0 || !kerf_type_is_number(source->id_type.name)))
    id.kind = KERF_CELL_TEXT;
  if (source->surveys[source->shard].rows < 0)
    kerf_widen_id_type(&source->id_type, kerf_type_of_cell(id));
  else if (source->total < 0 && id.kind == KERF_CELL_TEXT &&
           kerf_type_is_number(source->id_type.name))
    kerf_widen_id_type(&source->id_type, "VARCHAR");
  kerf_text_append(out, ",", 1);
  kerf_format_string(out, source->options.id_field, strlen(source->options.id_field));
  kerf_text_append(out, ":", 1);
  if (!id.value.bytes) id = (kerf_cell){{"null", strlen("null")}, KERF_CELL_NUMBER};
  (id.kind == KERF_CELL_TEXT ? kerf_format_string : kerf_text_append)(out, id.value.bytes,
                                                                      id.value.length);
}

static kerf_string string_of(const char *text) {
  return (kerf_string){text, text ? strlen(text) : 0};
}

static kerf_string copy_of(kerf_arena *arena, kerf_string text) {
  if (text.bytes) text.bytes = kerf_arena_string(arena, text.bytes, text.length);
  return text;
}

kerf_status kerf_source_next(kerf_source *source, kerf_arena *arena, kerf_question *out) {
  kerf_record record = {0};
  if (source->paths.count)
    KERF_TRY(next_in_shards(source, &record));
  else if (source->count < source->total)
    record = (kerf_record){string_of(source->texts[source->count]),
                           string_of(source->pairs ? source->pairs[source->count] : NULL)};
  *out = (kerf_question){source->recipe, copy_of(arena, record.text), copy_of(arena, record.pair)};
  if (!record.text.bytes) return NULL;
  if (source->recipe.form == KERF_FORM_ROWS) {
    kerf_text start = {arena};
    kerf_text_printf(&start, "{\"index\":%" PRId64, source->count);
    if (source->options.id_field) put_id(source, record.id, &start);
    out->row_start = (kerf_string){start.data, start.length};
  }
  source->count++;
  source->hash = hash_record(source->hash, &record);
  return NULL;
}

// The shard that has the record, or else the first that cannot say.
static int shard_of(const kerf_source *source, int64_t index, int64_t *start) {
  int shard = 0;
  for (*start = 0; shard < source->paths.count && source->surveys[shard].rows >= 0 &&
                   *start + source->surveys[shard].rows <= index;)
    *start += source->surveys[shard++].rows;
  return shard;
}

kerf_status kerf_source_seek(kerf_source *source, int64_t index) {
  int64_t start;
  int shard = shard_of(source, index, &start);
  if (shard != source->shard || index < source->count) {
    if (source->shard < source->paths.count) close_shard(source, source->shard);
    source->shard = shard;
    source->count = source->shard_start = start;
  }
  int64_t skipped = index - source->count;
  source->count = index;
  if (skipped == 0) return NULL;
  KERF_TRY(open_shard(source, shard, true));
  return kerf_records_skip(source->readers[shard], skipped);
}

kerf_status kerf_source_blame(const kerf_source *source, int64_t index, kerf_status error) {
  int64_t start;
  int shard = shard_of(source, index, &start);
  if (source->paths.count < 2 || source->total < 0)
    return kerf_status_while(error, "tokenizing text %" PRId64, index + 1);
  return kerf_status_while(error, "tokenizing text %" PRId64 " of %s", index - start + 1,
                           source->paths.at[shard]);
}
