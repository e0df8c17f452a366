// Chooses the files of a repository that kerf reads. The weights come last, so a snapshot that has
// them is whole.
#include "formats/hub/hub.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "formats/checkpoint/sentence.h"
#include "formats/file.h"
#include "formats/hub/repository.h"
#include "formats/json.h"

typedef struct fetcher {
  kerf_repository repository;
  const char *encoder;  // Its folder in the repository with a slash, or "".
  kerf_text doubts;     // Files that are not here, and that the hub has not said it lacks.
} fetcher;

bool kerf_is_hub_name(const char *path) {
  return strncmp(path, "hf:", 3) == 0 && !kerf_path_exists(path);
}

const char *kerf_hub_hint(kerf_arena *arena, const char *path) {
  const char *slash = strchr(path, '/');
  if (!slash || !isalnum((uint8_t)*path) || !slash[1] || strchr(slash + 1, '/') ||
      kerf_path_exists(kerf_arena_string(arena, path, slash - path)))
    return "";
  return kerf_arena_printf(arena, "; for a model of the Hugging Face hub, write hf:%s", path);
}

static const char *joined(const fetcher *f, const char *prefix, const char *name) {
  return kerf_arena_printf(f->repository.arena, "%s%s", prefix, name);
}

static const char *local_path(const fetcher *f, const char *file) {
  return kerf_path_join(f->repository.arena, f->repository.snapshot, file);
}

static kerf_status missing(const fetcher *f, const char *file) {
  const kerf_repository *r = &f->repository;
  return KERF_ERROR_IN(r->name, KERF_INVALID,
                       r->is_offline ? "the cache lacks its %s, and kerf is offline" : "has no %s",
                       file);
}

static kerf_status require(fetcher *f, const char *file) {
  bool found;
  KERF_TRY(kerf_repository_get(&f->repository, file, &found));
  return found ? NULL : missing(f, file);
}

// For a file that a model may lack, but whose absence changes its results.
static kerf_status get_settings(fetcher *f, const char *file, bool *found) {
  kerf_repository *r = &f->repository;
  KERF_TRY(kerf_repository_get(r, file, found));
  if (!*found && !kerf_repository_lacks(r, file))
    kerf_text_printf(&f->doubts, "%s%s", f->doubts.length ? ", " : "", file);
  return NULL;
}

// Gets those that there are.
static kerf_status get_all(fetcher *f, const char *prefix, const char *const *names) {
  for (; *names; names++)
    KERF_TRY(kerf_repository_get(&f->repository, joined(f, prefix, *names), &(bool){false}));
  return NULL;
}

static kerf_status get_modules(void *context, json_t *modules) {
  fetcher *f = context;
  for (size_t i = 0; i < json_array_size(modules); i++) {
    const json_t *module = json_array_get(modules, i);
    const char *type = kerf_json_get_text(module, "type", "");
    const char *path = kerf_json_get_text(module, "path", "");
    const char *prefix = joined(f, path, *path ? "/" : "");
    if (i == 0) f->encoder = prefix;
    if (kerf_path_ends_with(type, ".Pooling") || kerf_path_ends_with(type, ".Normalize"))
      KERF_TRY(get_all(f, prefix, KERF_NAMES("config.json")));
    if (kerf_path_ends_with(type, ".Dense"))
      KERF_TRY(get_all(f, prefix, KERF_NAMES("config.json", "model.safetensors")));
  }
  bool found;
  KERF_TRY(get_settings(f, "config_sentence_transformers.json", &found));
  KERF_TRY(get_settings(f, joined(f, f->encoder, kerf_sentence_settings_files[0]), &found));
  return found ? NULL : get_all(f, f->encoder, kerf_sentence_settings_files + 1);
}

static kerf_status get_sentence_files(fetcher *f) {
  bool found;
  KERF_TRY(get_settings(f, "modules.json", &found));
  return found ? kerf_json_read_settings(local_path(f, "modules.json"), get_modules, f) : NULL;
}

static kerf_status get_tokenizer(fetcher *f) {
  bool found;
  KERF_TRY(get_settings(f, joined(f, f->encoder, "tokenizer_config.json"), &found));
  KERF_TRY(
      get_all(f, f->encoder,
              KERF_NAMES("special_tokens_map.json", "added_tokens.json", "chat_template.jinja")));
  KERF_TRY(kerf_repository_get(&f->repository, joined(f, f->encoder, "tokenizer.json"), &found));
  return found ? NULL : get_all(f, f->encoder, KERF_NAMES("merges.txt", "vocab.json", "vocab.txt"));
}

static kerf_status get_parts(void *context, json_t *index) {
  fetcher *f = context;
  const char *tensor;
  const json_t *part;
  json_object_foreach(json_object_get(index, "weight_map"), tensor, part) {
    if (json_is_string(part)) KERF_TRY(require(f, joined(f, f->encoder, json_string_value(part))));
  }
  return NULL;
}

static kerf_status refuse_other_weights(fetcher *f) {
  kerf_repository *r = &f->repository;
  for (const char *const *name = KERF_NAMES("pytorch_model.bin", "pytorch_model.bin.index.json");
       *name; name++) {
    bool found;
    KERF_TRY(kerf_repository_has(r, joined(f, f->encoder, *name), &found));
    if (found)
      return KERF_ERROR_IN(
          r->name, KERF_UNSUPPORTED,
          "has only pickled weights (%s), which cannot be read without running their code. To "
          "convert them to safetensors, load '%s' in Transformers or sentence-transformers, call "
          "save_pretrained(FOLDER) on the model and its tokenizer, and give kerf that folder",
          *name, r->id);
  }
  return missing(f, "model.safetensors");
}

// A graph's data may be in a file beside it, which exporters name in one of two ways.
static kerf_status get_graph(fetcher *f, bool *found) {
  for (const char *const *name = KERF_NAMES("model.onnx", "onnx/model.onnx", "model.mlir"); *name;
       name++) {
    KERF_TRY(kerf_repository_has(&f->repository, *name, found));
    if (!*found) continue;
    KERF_TRY(kerf_ends_with(*name, ".mlir") ? get_all(f, "", KERF_NAMES("weights.safetensors"))
                                            : get_all(f, *name, KERF_NAMES("_data", ".data")));
    return require(f, *name);
  }
  return NULL;
}

static kerf_status get_weights(fetcher *f) {
  bool found;
  KERF_TRY(kerf_repository_get(&f->repository, joined(f, f->encoder, "model.safetensors"), &found));
  if (found) return NULL;
  const char *index = joined(f, f->encoder, "model.safetensors.index.json");
  KERF_TRY(kerf_repository_get(&f->repository, index, &found));
  if (found) return kerf_json_read_file(local_path(f, index), get_parts, f);
  KERF_TRY(get_graph(f, &found));
  return found ? NULL : refuse_other_weights(f);
}

static kerf_status fetch(fetcher *f, kerf_arena *arena, const char *name,
                         const kerf_hub_options *options) {
  KERF_TRY(kerf_repository_open(&f->repository, arena, name, options));
  KERF_TRY(get_sentence_files(f));
  bool has_adapter, has_base;
  const char *config = joined(f, f->encoder, "config.json");
  KERF_TRY(kerf_repository_get(&f->repository, joined(f, f->encoder, "adapter_config.json"),
                               &has_adapter));
  KERF_TRY(kerf_repository_get(&f->repository, config, &has_base));
  // A model that kerf does not build is refused before its weights are downloaded, unless it also
  // comes as a graph.
  kerf_status refusal = has_base      ? kerf_read_encoder_config(arena, local_path(f, f->encoder),
                                                                 &(kerf_encoder_config){0})
                        : has_adapter ? NULL
                                      : missing(f, config);
  bool is_graph = false;
  kerf_status status = refusal ? get_graph(f, &is_graph) : NULL;
  if (refusal && !is_graph)
    return kerf_status_first(has_base ? kerf_status_while(refusal, "opening %s", name) : refusal,
                             status);
  kerf_status_free(refusal);
  KERF_TRY(status);
  KERF_TRY(get_tokenizer(f));
  if (has_adapter) KERF_TRY(require(f, joined(f, f->encoder, "adapter_model.safetensors")));
  if (has_base && !is_graph) KERF_TRY(get_weights(f));
  if (f->doubts.length)
    kerf_notify(&options->notifier,
                "the %s does not say whether %s has %s, so kerf goes on without; a later run asks "
                "the hub again",
                f->repository.is_offline ? "cache" : "hub", name, f->doubts.data);
  return kerf_repository_remember(&f->repository);
}

static kerf_status fetch_guarded(fetcher *f, kerf_arena *arena, const char *name,
                                 const kerf_hub_options *options) {
  KERF_RETURN_GUARDED(scratch, fetch(f, arena, name, options));
}

kerf_status kerf_hub_download(kerf_arena *arena, const char *name, const kerf_hub_options *options,
                              kerf_snapshot *out) {
  fetcher f = {{.lock = -1, .partial = -1}, "", {.arena = arena}};
  kerf_status status = fetch_guarded(&f, arena, name, options);
  kerf_repository_close(&f.repository);
  *out = (kerf_snapshot){f.repository.snapshot, f.repository.commit, f.repository.is_offline};
  return status;
}
