#include "launch/options/named_files.h"

#include <string.h>

#include "base/inputs.h"
#include "formats/file.h"
#include "formats/tokenizer/tokenizer.h"
#include "kerf/shards.h"
#include "launch/options/values.h"

// A bad text names no file. It is refused where it is used.
static kerf_value_spec spec_of(kerf_cli *cli, const char *text) {
  kerf_value_spec spec;
  kerf_status_free(kerf_parse_value_spec(&cli->arena, text, &spec));
  return spec;
}

static kerf_status guard(kerf_cli *cli) {
  const kerf_options *o = &cli->options;
  const char *paths[] = {o->expect, o->config, o->cluster};
  for (size_t i = 0; i < KERF_COUNT(paths); i++)
    if (paths[i]) KERF_TRY(kerf_inputs_add_path(paths[i]));
  for (int i = 0; i < o->values.count; i++) {
    const char *path = spec_of(cli, o->values.at[i].text).path;
    if (path) KERF_TRY(kerf_inputs_add_path(path));
  }
  for (int i = 0; i < o->files.count; i++) {
    KERF_TRY(kerf_inputs_add_path(o->files.at[i]));
    for (const char *const *name = kerf_tokenizer_file_names; *name; name++)
      KERF_TRY(kerf_inputs_add_path(kerf_path_join(&cli->arena, o->files.at[i], *name)));
  }
  return NULL;
}

kerf_status kerf_guard_named_files(kerf_cli *cli) {
  return kerf_session_agree(cli->session, guard(cli));
}

static bool is_rewritten(const kerf_cli *cli, const char *name) {
  for (int i = 0; name && i < kerf_runner_state_count(cli->runner); i++)
    if (strcmp(kerf_runner_state_layout(cli->runner, i)->given_as, name) == 0) return true;
  return false;
}

static bool is_output(const kerf_cli *cli, const char *path) {
  return path && kerf_is_same_file(path, cli->options.output);
}

kerf_status kerf_allow_state_as_output(kerf_cli *cli, const kerf_texts *data) {
  const kerf_options *o = &cli->options;
  if (!o->output || is_output(cli, o->expect) || is_output(cli, o->trace)) return NULL;
  for (int i = 0; i < data->count; i++)
    if (is_output(cli, spec_of(cli, data->at[i]).path)) return NULL;
  const char *path = NULL;
  for (int i = 0; i < o->values.count; i++) {
    kerf_value_spec spec = spec_of(cli, o->values.at[i].text);
    if (!is_output(cli, spec.path)) continue;
    if (!o->values.at[i].is_state) return NULL;
    path = spec.path;
  }
  if (!path) return NULL;
  const kerf_tensor_file *file;
  KERF_TRY(kerf_tensor_files_add(&cli->arena, &cli->files, path, &file));
  for (int i = 0; i < file->count; i++) {
    const char *name = file->tensors[i].name;
    if (name && !is_rewritten(cli, name))
      return KERF_ERROR_IN(
          o->output, KERF_INVALID,
          "is an input too, and overwriting it would lose '%s', which is not state", name);
  }
  kerf_inputs_remove(path);
  return NULL;
}
