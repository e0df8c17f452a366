// Reads a tokenizer's stages from tokenizer.json, or from the older files that Transformers
// converts.
#include <string.h>

#include "formats/file.h"
#include "formats/tokenizer/loader.h"
#include "formats/tokenizer/unicode.h"

// Files from before `tokenizers` 0.10 do not give the model's type.
static const char *type_of_model(const json_t *model) {
  const char *evident = json_object_get(model, "merges")                     ? "BPE"
                        : json_is_array(json_object_get(model, "vocab"))     ? "Unigram"
                        : json_object_get(model, "max_input_chars_per_word") ? "WordPiece"
                                                                             : "";
  return kerf_json_get_text(model, "type", evident);
}

static kerf_status read_model(const kerf_tokenizer_source *source, const json_t *model) {
  if (!json_is_object(model)) return KERF_BAD_TOKENIZER(source, "has no 'model'");
  const char *type = type_of_model(model);
  if (strcmp(type, "Unigram") == 0) return kerf_unigram_read(source, model);
  bool is_bpe = strcmp(type, "BPE") == 0;
  if (!is_bpe && strcmp(type, "WordPiece") != 0) return KERF_UNKNOWN_STAGE(source, "model", type);
  KERF_TRY(kerf_vocabulary_read(source, json_object_get(model, "vocab")));
  return is_bpe
             ? kerf_bpe_read(source, model)
             : kerf_wordpiece_read(source, model, kerf_json_get_text(model, "unk_token", "[UNK]"));
}

// Makes that file the source, if the folder has it.
static bool turn_to(kerf_tokenizer_loader *l, const char *name) {
  const char *path = kerf_path_join(l->source.arena, l->files.folder, name);
  if (!kerf_path_exists(path)) return false;
  l->source.path = path;
  return true;
}

typedef kerf_status (*line_reader)(const kerf_tokenizer_source *source, kerf_string line);

static kerf_status read_lines(const kerf_tokenizer_source *source, line_reader read) {
  const kerf_text_file *file;
  KERF_TRY(kerf_path_read_text(source->path, source->arena, &file));
  const char *at = file->text, *end = at + file->size;
  for (int number = 1; at < end; number++) {
    const char *line_end = memchr(at, '\n', end - at);
    kerf_string line = {at, (line_end ? line_end : end) - at};
    at += line.length + 1;
    if (kerf_utf8_valid_prefix(line.bytes, line.length) < line.length)
      return KERF_ERROR_AT((kerf_loc){&(kerf_text_file){source->path}, number}, KERF_INVALID,
                           "is not valid UTF-8");
    if (line.length && line.bytes[line.length - 1] == '\r') line.length--;
    KERF_TRY_IN(read(source, line), "reading line %d", number);
  }
  return NULL;
}

static kerf_status add_vocabulary_line(const kerf_tokenizer_source *source, kerf_string line) {
  return kerf_vocabulary_add(source, line, source->tokenizer->id_limit, 0);
}

static kerf_status add_merge_line(const kerf_tokenizer_source *source, kerf_string line) {
  return line.length ? kerf_bpe_add_merge_line(source, line) : NULL;
}

static kerf_status read_vocabulary_json(void *source, json_t *root) {
  return kerf_vocabulary_read(source, root);
}

static kerf_status no_tokenizer(const kerf_tokenizer_loader *l) {
  return KERF_ERROR_IN(
      l->files.folder, KERF_INVALID,
      "has no tokenizer that kerf reads: tokenizer.json, BERT's vocab.txt, or "
      "RoBERTa's vocab.json and merges.txt. In Python, "
      "AutoTokenizer.from_pretrained(NAME).save_pretrained(FOLDER) writes the first");
}

static const char *unknown_token(const kerf_tokenizer_loader *l) {
  const char *token = kerf_role_token(l, KERF_ROLE_UNKNOWN);
  return token ? token : "";
}

kerf_status kerf_load_whole(kerf_tokenizer_loader *l, const json_t *model) {
  if (!l->whole) return no_tokenizer(l);
  KERF_TRY(read_model(&l->source, model));
  KERF_TRY(kerf_normalizer_read(&l->source, json_object_get(l->whole, "normalizer")));
  return kerf_splitter_read(&l->source, json_object_get(l->whole, "pre_tokenizer"));
}

kerf_status kerf_load_wordpiece(kerf_tokenizer_loader *l, const json_t *model) {
  const kerf_tokenizer_source *source = &l->source;
  if (!model && !turn_to(l, "vocab.txt")) return no_tokenizer(l);
  KERF_TRY(model ? kerf_vocabulary_read(source, json_object_get(model, "vocab"))
                 : read_lines(source, add_vocabulary_line));
  return kerf_wordpiece_read(source, NULL, unknown_token(l));
}

kerf_status kerf_load_bpe(kerf_tokenizer_loader *l, const json_t *model) {
  kerf_tokenizer_source *source = &l->source;
  KERF_TRY(kerf_bpe_read(source, NULL));
  if (model) {
    KERF_TRY(kerf_vocabulary_read(source, json_object_get(model, "vocab")));
    return kerf_bpe_read_merges(source, json_object_get(model, "merges"));
  }
  if (!turn_to(l, "vocab.json")) return no_tokenizer(l);
  KERF_TRY(kerf_json_read_file(source->path, read_vocabulary_json, source));
  if (!turn_to(l, "merges.txt")) return KERF_BAD_TOKENIZER(source, "needs merges.txt beside it");
  return read_lines(source, add_merge_line);
}

kerf_status kerf_load_unigram(kerf_tokenizer_loader *l, const json_t *model) {
  const kerf_tokenizer_source *source = &l->source;
  if (!model) return no_tokenizer(l);
  KERF_TRY(kerf_unigram_read(source, model));
  kerf_word_model *words = &source->tokenizer->model;
  words->byte_fallback = false;
  words->unknown = l->class->unknown_id;
  return words->unknown < 0 ? kerf_vocabulary_id(source, unknown_token(l), &words->unknown) : NULL;
}

static kerf_status read_stages(kerf_tokenizer_loader *l) {
  const char *wanted = l->class->model;
  const json_t *model = json_object_get(l->whole, "model");
  if (wanted && l->whole && strcmp(type_of_model(model), wanted) != 0)
    return KERF_BAD_TOKENIZER(&l->source,
                              "has no %s model, which the tokenizer_class %sTokenizer needs; set "
                              "that to PreTrainedTokenizerFast in tokenizer_config.json",
                              wanted, l->class->names[0]);
  return l->class->build(l, model);
}

static kerf_status load(kerf_tokenizer_loader *l) {
  l->source.tokenizer = KERF_NEW(l->source.arena, kerf_tokenizer, 1);
  l->source.path = kerf_path_join(l->source.arena, l->files.folder, "tokenizer.json");
  KERF_TRY(kerf_tokenizer_read_settings(l));
  if (kerf_json_get_flag(l->sentence, "do_lower_case", false))
    kerf_normalizer_add_lower_case(&l->source);
  KERF_TRY(read_stages(l));
  KERF_TRY(kerf_tokenizer_add_tokens(l));
  return kerf_tokenizer_apply_settings(l);
}

static kerf_status load_guarded(kerf_tokenizer_loader *l) { KERF_RETURN_GUARDED(scratch, load(l)); }

const char *const kerf_tokenizer_file_names[] = {"tokenizer.json",
                                                 "tokenizer_config.json",
                                                 "special_tokens_map.json",
                                                 "added_tokens.json",
                                                 "vocab.txt",
                                                 "vocab.json",
                                                 "merges.txt",
                                                 NULL};

kerf_status kerf_tokenizer_load(kerf_arena *arena, kerf_tokenizer_files files,
                                const kerf_tokenizer **out) {
  kerf_tokenizer_loader l = {{arena}, files};
  kerf_status status = load_guarded(&l);
  json_t *trees[] = {l.settings,    l.call,      l.config, l.sentence,
                     l.special_map, l.added_ids, l.whole,  l.stage};
  for (size_t i = 0; i < KERF_COUNT(trees); i++) json_decref(trees[i]);
  *out = l.source.tokenizer;
  return status;
}
