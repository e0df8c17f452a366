// A tokenizer's settings, which up to four files give.
#include <string.h>

#include "base/shape.h"
#include "base/text.h"
#include "formats/file.h"
#include "formats/tokenizer/loader.h"

static kerf_status overrule(json_t *settings, json_t *others) {
  return json_is_object(others) && json_object_update(settings, others) != 0 ? kerf_out_of_memory()
                                                                             : NULL;
}

static kerf_status overrule_key(json_t *settings, const char *key, json_t *value) {
  return value && !json_is_null(value) && json_object_set(settings, key, value) != 0
             ? kerf_out_of_memory()
             : NULL;
}

// sentence-transformers passes some settings as the tokenizer is made, and others with each text.
static kerf_status merge_sentence_settings(kerf_tokenizer_loader *l) {
  json_t *arguments = json_object_get(l->sentence, "tokenizer_args");
  if (!arguments) arguments = json_object_get(l->sentence, "processor_kwargs");
  KERF_TRY(kerf_json_refuse_keys(l->files.sentence_settings, arguments,
                                 KERF_NAMES("add_bos_token", "add_eos_token", "tokenizer_type",
                                            "tokenizer_file", "vocab_file", "merges_file")));
  json_t *limit = json_object_get(l->sentence, "max_seq_length");
  KERF_TRY(overrule_key(l->settings, "model_max_length", limit));
  KERF_TRY(overrule(l->settings, arguments));
  json_t *processing = json_object_get(l->sentence, "processing_kwargs");
  KERF_TRY(overrule(l->call, json_object_get(processing, "text")));
  KERF_TRY(overrule(l->call, json_object_get(processing, "common")));
  for (const char *const *key = KERF_NAMES("split_special_tokens", "padding_side"); *key; key++)
    KERF_TRY(overrule_key(l->settings, *key, json_object_get(l->call, *key)));
  return kerf_json_admit_keys(
      l->files.sentence_settings, "processing_kwargs", l->call,
      KERF_NAMES("max_length", "truncation", "add_special_tokens", "return_token_type_ids",
                 "return_attention_mask", "split_special_tokens", "padding_side", "padding",
                 "pad_to_multiple_of", "return_tensors", "verbose"));
}

static kerf_status load_file(kerf_tokenizer_loader *l, const char *name, json_t **out) {
  return kerf_json_load_settings(kerf_path_join(l->source.arena, l->files.folder, name), out);
}

kerf_status kerf_tokenizer_read_settings(kerf_tokenizer_loader *l) {
  l->settings_path = kerf_path_join(l->source.arena, l->files.folder, "tokenizer_config.json");
  KERF_TRY(kerf_json_load_settings(l->settings_path, &l->settings));
  if (!l->settings) l->settings = json_object();
  l->call = json_object();
  if (!l->settings || !l->call) return kerf_out_of_memory();
  if (!json_is_object(l->settings))
    return KERF_ERROR_IN(l->settings_path, KERF_INVALID, "does not hold a JSON object");
  if (l->files.config) KERF_TRY(kerf_json_load_settings(l->files.config, &l->config));
  if (l->files.sentence_settings)
    KERF_TRY(kerf_json_load_settings(l->files.sentence_settings, &l->sentence));
  KERF_TRY(load_file(l, "tokenizer.json", &l->whole));
  KERF_TRY(kerf_tokenizer_choose_class(l));
  // These two files are older than that list, and count only without it.
  if (!json_object_get(l->settings, "added_tokens_decoder")) {
    KERF_TRY(load_file(l, "special_tokens_map.json", &l->special_map));
    KERF_TRY(load_file(l, "added_tokens.json", &l->added_ids));
    KERF_TRY(overrule(l->settings, l->special_map));
  }
  KERF_TRY(merge_sentence_settings(l));
  // Gemma's processor leaves a text without images to its tokenizer.
  if (strcmp(kerf_json_get_text(l->settings, "processor_class", ""), "Gemma3Processor") != 0)
    KERF_TRY(kerf_json_refuse_keys(l->settings_path, l->settings, KERF_NAMES("processor_class")));
  // With tokenizer.json, its template decides these.
  if (!l->whole && l->class->template == KERF_TEMPLATE_OF_FILE)
    KERF_TRY(kerf_json_refuse_keys(l->settings_path, l->settings,
                                   KERF_NAMES("add_bos_token", "add_eos_token")));
  return kerf_json_refuse_keys(
      l->settings_path, l->settings,
      KERF_NAMES("init_inputs", "fast_tokenizer_files", "gguf_file", "fix_mistral_regex"));
}

// `part` of tokenizer.json gives the side if the setting does not.
static kerf_status read_side(const kerf_tokenizer_loader *l, const char *key, const char *part,
                             bool *is_left) {
  const char *side =
      kerf_json_get_text(json_object_get(l->whole, part), "direction", *is_left ? "left" : "right");
  side = kerf_json_get_text(l->settings, key, side);
  *is_left = strcasecmp(side, "left") == 0;
  if (*is_left || strcasecmp(side, "right") == 0) return NULL;
  return KERF_ERROR_IN(l->settings_path, KERF_INVALID, "%s must be left or right", key);
}

static kerf_status apply_limit(const kerf_tokenizer_loader *l) {
  int64_t limit = kerf_json_get_count(json_object_get(l->settings, "max_len"), 0);
  limit = kerf_json_get_count(json_object_get(l->settings, "model_max_length"), limit);
  limit = kerf_json_get_count(json_object_get(l->call, "max_length"), limit);
  const json_t *truncation = json_object_get(l->call, "truncation");
  const char *way = json_is_string(truncation) ? json_string_value(truncation) : "longest_first";
  if (json_is_false(truncation) || strcmp(way, "do_not_truncate") == 0)
    limit = 0;
  else if (strcmp(way, "longest_first") != 0)
    return KERF_ERROR_IN(l->files.sentence_settings, KERF_UNSUPPORTED,
                         "processing_kwargs has the truncation '%s', which kerf does not support",
                         way);
  l->source.tokenizer->max_tokens = (int)kerf_min(limit, INT32_MAX);
  return read_side(l, "truncation_side", "truncation", &l->source.tokenizer->cuts_start);
}

static bool gives_input(const kerf_tokenizer_loader *l, const char *name, bool usually) {
  const json_t *names = json_object_get(l->settings, "model_input_names");
  bool is_named = usually && !json_is_array(names);
  for (size_t i = 0; i < json_array_size(names); i++) {
    const char *listed = json_string_value(json_array_get(names, i));
    is_named |= listed && strcmp(listed, name) == 0;
  }
  return kerf_json_get_flag(l->call, kerf_arena_printf(l->source.arena, "return_%s", name),
                            is_named);
}

static void trim_template(kerf_template *template, bool keeps_special, bool keeps_types) {
  int kept = 0;
  for (int i = 0; i < template->count; i++) {
    if (!keeps_types) template->at[i].type = 0;
    if (keeps_special || template->at[i].text >= 0) template->at[kept++] = template->at[i];
  }
  template->count = kept;
}

kerf_status kerf_tokenizer_apply_settings(kerf_tokenizer_loader *l) {
  KERF_TRY(apply_limit(l));
  l->source.tokenizer->pads_start = l->class->pads_start;
  KERF_TRY(read_side(l, "padding_side", "padding", &l->source.tokenizer->pads_start));
  if (!gives_input(l, "attention_mask", true))
    return KERF_ERROR_IN(l->settings_path, KERF_UNSUPPORTED,
                         "model_input_names or return_attention_mask drops the mask, so a text's "
                         "result would depend on the other texts of its batch");
  bool keeps_special = kerf_json_get_flag(l->call, "add_special_tokens", true);
  bool keeps_types = gives_input(l, "token_type_ids", l->class->gives_types);
  trim_template(&l->source.tokenizer->single, keeps_special, keeps_types);
  trim_template(&l->source.tokenizer->pair, keeps_special, keeps_types);
  return NULL;
}
