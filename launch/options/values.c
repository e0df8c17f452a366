#include "launch/options/values.h"

#include <string.h>

#include "formats/file.h"
#include "jobs/train/feedback.h"
#include "kerf/shards.h"
#include "launch/options/literal.h"
#include "launch/report/print.h"

typedef kerf_value_spec spec;

static bool read_literal(const char *text, spec *out) {
  if (!kerf_literal_type(text, &out->type)) return false;
  const char *equals = strchr(text, '=');
  out->values = equals ? equals + 1 : NULL;
  return true;
}

kerf_status kerf_parse_value_spec(kerf_arena *arena, const char *text, spec *out) {
  *out = (spec){0};
  const char *equals = strchr(text, '=');
  bool is_npy = kerf_path_ends_with(text, ".npy");
  if (!is_npy && equals && read_literal(equals + 1, out)) {
    out->name = kerf_arena_string(arena, text, (size_t)(equals - text));
  } else if (!is_npy && read_literal(text, out)) {
    return NULL;
  } else if (!equals || kerf_path_exists(text)) {
    out->path = text;
  } else if (is_npy) {
    *out = (spec){kerf_arena_string(arena, text, (size_t)(equals - text)), equals + 1};
  } else {
    return KERF_ERROR(KERF_INVALID,
                      "'%s' is neither a file, nor NAME=FILE.npy, nor a tensor such as "
                      "NAME=2x2xf32=1,2,3,4",
                      text);
  }
  return NULL;
}

static bool goes_by_position(const spec *s) {
  return !s->name && (!s->path || kerf_path_ends_with(s->path, ".npy"));
}

static bool needs_values(const kerf_cli *cli) { return cli->options.command->id != KERF_PLAN; }

static kerf_status make_literal(kerf_cli *cli, const spec *s, kerf_tensor *out) {
  *out = (kerf_tensor){s->type};
  KERF_TRY(kerf_shape_verify(&s->type.shape, (kerf_loc){0}));
  if (!s->values || !needs_values(cli)) return NULL;
  out->data = kerf_arena_alloc(&cli->arena, kerf_type_bytes(&s->type), 1);
  return kerf_literal_values(s->values, out);
}

static kerf_status make_literal_guarded(kerf_cli *cli, const spec *s, kerf_tensor *out) {
  KERF_RETURN_GUARDED(scratch, make_literal(cli, s, out));
}

static kerf_status bind_weights(kerf_cli *cli, const spec *s) {
  if (s->path) return kerf_runner_load_weights(cli->runner, s->path, s->name);
  kerf_tensor tensor;
  KERF_TRY(kerf_session_agree(cli->session, make_literal_guarded(cli, s, &tensor)));
  return kerf_runner_set_weight(cli->runner, s->name, &tensor);
}

// Offers the runner the type alone, so that a wrong one is refused before memory is spent on it.
static kerf_status try_type(kerf_cli *cli, const char *name, const kerf_type *type) {
  if (!name) return NULL;
  int argument = -1;
  if (cli->is_data) KERF_TRY(kerf_runner_find_argument(cli->runner, name, &argument));
  if (argument >= 0 && cli->is_data[argument])
    return KERF_ERROR(KERF_INVALID, "'%s' is given twice: by --data and by --input", name);
  return kerf_runner_set_input(cli->runner, name, &(kerf_tensor){*type});
}

static kerf_status bind_stored_input(kerf_cli *cli, const char *name, const kerf_variable *stored) {
  KERF_TRY(kerf_tensor_usable(stored));
  KERF_TRY(try_type(cli, name, &stored->type));
  kerf_tensor tensor = {stored->type};
  if (needs_values(cli)) KERF_TRY(kerf_tensor_read_whole(&cli->arena, stored, &tensor));
  return kerf_runner_set_input(cli->runner, name, &tensor);
}

static kerf_status bind_input(kerf_cli *cli, const spec *s) {
  if (!s->path) {
    KERF_TRY(try_type(cli, s->name, &s->type));
    kerf_tensor tensor;
    KERF_TRY(make_literal(cli, s, &tensor));
    return kerf_runner_set_input(cli->runner, s->name, &tensor);
  }
  const kerf_tensor_file *file;
  KERF_TRY(kerf_tensor_files_add(&cli->arena, &cli->files, s->path, &file));
  for (int i = 0; i < file->count; i++) {
    const kerf_variable *stored = &file->tensors[i];
    KERF_TRY_IN(bind_stored_input(cli, s->name ? s->name : stored->name, stored), "reading %s",
                s->path);
  }
  return NULL;
}

// Those with names go first, and the others fill what is left, in order.
static kerf_status bind_inputs(kerf_cli *cli, void *context) {
  const spec *specs = context;
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < cli->options.values.count; i++)
      if (!cli->options.values.at[i].is_weight && goes_by_position(&specs[i]) == (pass == 1))
        KERF_TRY(bind_input(cli, &specs[i]));
  return NULL;
}

static kerf_status parse_specs(kerf_cli *cli, spec *specs) {
  int position = 0;
  for (int i = 0; i < cli->options.values.count; i++) {
    const kerf_value_option *option = &cli->options.values.at[i];
    // Only rank 0 has the input files, and the other ranks need no more than their place.
    kerf_status status = kerf_parse_value_spec(&cli->arena, option->text, &specs[i]);
    if (status && (option->is_weight || cli->leads)) return status;
    bool counts = !status && goes_by_position(&specs[i]);
    kerf_status_free(status);
    if (counts && option->is_weight)
      specs[i].name = kerf_arena_printf(&cli->arena, "arg%d", position);
    position += counts;
  }
  return NULL;
}

static kerf_status list_state(kerf_cli *cli, const spec *specs, kerf_texts *names) {
  for (int i = 0; i < cli->options.values.count; i++) {
    if (!cli->options.values.at[i].is_state) continue;
    const kerf_tensor_file *file = &(kerf_tensor_file){1, &(kerf_variable){specs[i].name}};
    if (!specs[i].name)
      KERF_TRY(kerf_tensor_files_add(&cli->arena, &cli->files, specs[i].path, &file));
    for (int k = 0; k < file->count; k++) KERF_PUSH(&cli->arena, *names, file->tensors[k].name);
  }
  return NULL;
}

static kerf_status bind_values(kerf_cli *cli, bool with_state) {
  spec *specs = KERF_NEW(&cli->arena, spec, cli->options.values.count);
  KERF_TRY(kerf_session_agree(cli->session, parse_specs(cli, specs)));
  bool has_state = false;
  for (int i = 0; i < cli->options.values.count; i++) {
    const kerf_value_option *option = &cli->options.values.at[i];
    if (!option->is_weight || (option->is_state && !with_state)) continue;
    KERF_TRY(bind_weights(cli, &specs[i]));
    has_state |= option->is_state;
  }
  kerf_texts names = {0};
  if (has_state) KERF_TRY(kerf_session_agree(cli->session, list_state(cli, specs, &names)));
  if (has_state) KERF_TRY(kerf_bind_feedback(&cli->arena, cli->runner, &names, NULL));
  return kerf_cli_lead(cli, bind_inputs, specs);
}

kerf_status kerf_bind_values(kerf_cli *cli) { return bind_values(cli, true); }

kerf_status kerf_bind_values_but_state(kerf_cli *cli) { return bind_values(cli, false); }
