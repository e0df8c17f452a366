// Making and destroying runners.
#include "runtime/runner/runner.h"

#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "formats/file.h"
#include "runtime/runner/executable.h"

enum {
  DEFAULT_EXECUTABLES = 8,
  KNOWN_FLAGS = KERF_REFERENCE | KERF_TRACE | KERF_MAKE_UP_VALUES | KERF_SHARD_STATE,
  BY_NAME = -1  // For a function's index.
};

typedef struct fingerprints {
  uint64_t options, config;
} fingerprints;

static kerf_status check_options(const kerf_runner_options *options) {
  if (options->flags & ~(unsigned)KNOWN_FLAGS)
    return KERF_ERROR(KERF_UNSUPPORTED, "unknown runner flags in %#x", options->flags);
  if (options->max_executables < 0)
    return KERF_ERROR(KERF_INVALID, "max_executables must not be negative");
  if (!(options->check_tolerance >= 0))
    return KERF_ERROR(KERF_INVALID, "the tolerance must not be negative");
  return NULL;
}

static const char *keep(kerf_runner *runner, const char *text) {
  return text ? kerf_arena_string(&runner->arena, text, strlen(text)) : NULL;
}

static kerf_status read_placement(kerf_runner *runner, fingerprints *prints) {
  const char *mesh_text = keep(runner, runner->options.mesh);
  if (mesh_text) {
    kerf_mesh *mesh = KERF_NEW(&runner->arena, kerf_mesh, 1);
    KERF_TRY(kerf_mesh_parse(&runner->arena, mesh_text, mesh));
    runner->asked_mesh = mesh;
    prints->options = kerf_hash(prints->options, mesh_text, strlen(mesh_text));
  }
  const char *path = keep(runner, runner->options.config);
  if (!path) return NULL;
  kerf_config *config;
  KERF_TRY(kerf_config_read(&runner->arena, path, &config));
  runner->config = config;
  return kerf_session_size(runner->session) > 1 ? kerf_path_digest(path, &prints->config) : NULL;
}

static kerf_status read_planning(kerf_runner *runner) {
  const char *goal = runner->options.goal;
  runner->goal = goal && strcmp(goal, "throughput") == 0 ? KERF_FOR_THROUGHPUT : KERF_FOR_LATENCY;
  if (goal && runner->goal == KERF_FOR_LATENCY && strcmp(goal, "latency") != 0)
    return KERF_ERROR(KERF_INVALID, "the goal must be latency or throughput, not '%s'", goal);
  runner->cluster_path = keep(runner, runner->options.cluster);
  runner->options.goal = runner->options.cluster = NULL;
  if (!runner->cluster_path) return NULL;
  kerf_cluster *cluster = KERF_NEW(&runner->arena, kerf_cluster, 1);
  runner->cluster = cluster;
  return kerf_cluster_read(&runner->arena, runner->cluster_path, cluster);
}

static kerf_status read_precision(kerf_runner *runner) {
  const char *name = runner->options.precision;
  runner->options.precision = NULL;
  if (!name || strcmp(name, "f32") == 0) return NULL;
  runner->precision = strcmp(name, "bf16") == 0    ? KERF_BF16_BY_BF16
                      : strcmp(name, "f16") == 0   ? KERF_F16_BY_F16
                      : strcmp(name, "int16") == 0 ? KERF_SCALED_I16
                                                   : KERF_SCALED_I8;
  if (runner->precision == KERF_SCALED_I8 && strcmp(name, "int8") != 0)
    return KERF_ERROR(KERF_INVALID, "the precision must be f32, bf16, f16, int16 or int8, not '%s'",
                      name);
  if (runner->options.flags & KERF_REFERENCE)
    kerf_notify(&runner->session->announcer,
                "the reference keeps the model's types, and ignores the precision %s", name);
  return NULL;
}

static const char *own_name(const kerf_slot *slot) {
  return slot->port ? slot->port->name : slot->declared->name;
}

// A slot goes by the model's own name, unless another has as good a claim to it.
static void name_slots(kerf_runner *runner) {
  kerf_arena *arena = &runner->arena;
  runner->names.arena = arena;
  for (int i = 0; i < runner->slot_count; i++) {
    kerf_slot *slot = &runner->slots[i];
    kerf_slot *target = slot->port ? kerf_argument_slot(runner, i) : slot;
    int index = (int)(target - runner->slots);
    if (own_name(slot)) kerf_names_add(&runner->names, own_name(slot), KERF_NAME_WHOLE, index);
    if (!slot->port) continue;
    target->name = slot->name = kerf_arena_printf(arena, "arg%d", i);
    kerf_names_add(&runner->names, slot->name, KERF_NAME_RESERVED, index);
  }
  for (int i = 0; i < runner->slot_count; i++) {
    kerf_slot *slot = &runner->slots[i];
    const char *own = own_name(slot);
    if (own && kerf_names_lead_to(&runner->names, own, i)) slot->name = own;
    if (!slot->name) slot->name = kerf_arena_printf(arena, "%s#%d", own ? own : "", i);
    slot->weight.name = slot->name;
  }
}

static void make_slots(kerf_runner *runner) {
  const kerf_function *function = runner->function;
  runner->slot_count = function->arg_count + runner->model->variables.count;
  runner->slots = KERF_NEW(&runner->arena, kerf_slot, runner->slot_count);
  runner->state = KERF_NEW(&runner->arena, kerf_state_list, 1);
  runner->state->slots = KERF_NEW(&runner->arena, kerf_slot *, runner->slot_count);
  for (int i = 0; i < runner->model->variables.count; i++) {
    kerf_slot *slot = &runner->slots[function->arg_count + i];
    slot->declared = &runner->model->variables.at[i];
    slot->weight = *slot->declared;
    kerf_slot_assign(runner, slot, NULL);
  }
  for (int i = 0; i < function->arg_count; i++) {
    const kerf_port *port = runner->slots[i].port = &function->args[i];
    kerf_slot *target = kerf_argument_slot(runner, i);
    if (!target->weight.placement) target->weight.placement = port->placement;
    if (!port->resource) continue;
    runner->slots[i].filling = KERF_BY_VARIABLE;
    target->handle = port;
  }
  name_slots(runner);
}

// So that later calls need no memory at the points where ranks wait for each other.
static void reserve(kerf_runner *runner) {
  kerf_arena *arena = &runner->arena;
  int ranks = kerf_session_size(runner->session);
  runner->signature = KERF_NEW(arena, kerf_input_type, runner->function->arg_count);
  runner->outlets = KERF_NEW(arena, kerf_outlet, runner->function->result_count);
  // A limit counts the memory of GPUs too, which is not the container's.
  const kerf_session *session = runner->session;
  runner->memory_limit = runner->options.memory_limit;
  if (!runner->memory_limit && !session->gpu_lists[kerf_session_rank(session)]->count)
    runner->memory_limit = session->memory_share;
  runner->memory_limits = KERF_NEW(arena, size_t, ranks);
  runner->choice.ranks = KERF_NEW(arena, int, ranks);
  runner->choice.shares = KERF_NEW(arena, double, ranks);
  runner->all_usage = KERF_NEW(arena, kerf_usage, ranks);
  runner->usage_list = KERF_NEW(arena, const kerf_usage *, ranks);
  for (int rank = 0; rank < ranks; rank++) runner->usage_list[rank] = &runner->all_usage[rank];
}

static kerf_status set_up(kerf_arena *scratch, kerf_runner *runner, const kerf_module *module,
                          int index, fingerprints *prints) {
  kerf_runner_options *options = &runner->options;
  KERF_TRY(check_options(options));
  if (index == BY_NAME) KERF_TRY(kerf_module_choose(scratch, module, options->function, &index));
  runner->session = module->session;
  runner->model = module->model;
  runner->function = &module->model->functions.at[index];
  runner->function_info = module->info->functions[index];
  runner->trace.origin = kerf_now();
  if (!options->max_executables) options->max_executables = DEFAULT_EXECUTABLES;
  options->dump_ir = keep(runner, options->dump_ir);

  KERF_TRY(read_precision(runner));
  int choices[] = {(int)runner->precision, index, (int)options->flags, options->max_executables};
  prints->options = kerf_hash(0, choices, sizeof choices);
  if (options->gradient) {
    KERF_TRY(kerf_add_gradients(runner, options->gradient));
    prints->options = kerf_hash(prints->options, options->gradient, strlen(options->gradient));
  }
  KERF_TRY(read_placement(runner, prints));
  KERF_TRY(read_planning(runner));
  options->function = options->mesh = options->config = options->gradient = NULL;
  make_slots(runner);
  reserve(runner);
  return NULL;
}

static kerf_status create_locally(const kerf_module *module, int index,
                                  const kerf_runner_options *options, fingerprints *prints,
                                  kerf_runner **out) {
  *out = kerf_alloc_zeroed(sizeof **out);
  if (!*out) return kerf_out_of_memory();
  KERF_TRY(kerf_copy_options(options, &(*out)->options, sizeof *options));
  KERF_RETURN_GUARDED(scratch, set_up(scratch, *out, module, index, prints));
}

static kerf_status create(kerf_module *module, int index, const kerf_runner_options *options,
                          kerf_runner **out) {
  fingerprints prints = {0};
  kerf_status status =
      kerf_session_agree(module->session, create_locally(module, index, options, &prints, out));
  kerf_claim claims[] = {
      {"the options (the function, the mesh, the precision or the mode)", prints.options},
      {"the config file", prints.config}};
  if (!status) status = kerf_session_compare(module->session, claims, KERF_COUNT(claims));
  if (status) {
    kerf_runner_destroy(*out);
    *out = NULL;
  }
  return status;
}

kerf_status kerf_runner_create(kerf_module *module, const kerf_runner_options *options,
                               kerf_runner **out) {
  KERF_USE_OWN_MODES;
  return create(module, BY_NAME, options, out);
}

kerf_status kerf_runner_create_at(kerf_module *module, int index,
                                  const kerf_runner_options *options, kerf_runner **out) {
  KERF_USE_OWN_MODES;
  if (index >= 0 && index < module->model->functions.count)
    return create(module, index, options, out);
  *out = NULL;
  return kerf_session_agree(module->session,
                            KERF_ERROR(KERF_INVALID, "the module has no function %d", index));
}

void kerf_runner_destroy(kerf_runner *runner) {
  KERF_USE_OWN_MODES;
  if (!runner) return;
  for (size_t i = 0; i < KERF_COUNT(runner->lanes); i++) kerf_lane_release(&runner->lanes[i]);
  for (int i = 0; i < runner->executables.count; i++)
    kerf_executable_destroy(runner->executables.at[i]);
  kerf_executable_destroy(runner->reader);
  kerf_engine_destroy(runner->engine);
  for (int i = 0; i < runner->files.count; i++) kerf_tensor_file_close(runner->files.at[i]);
  for (int i = 0; runner->slots && i < runner->slot_count; i++) kerf_free(runner->slots[i].memory);
  kerf_memory_release(&runner->result_memory);
  kerf_trace_clear(&runner->trace);
  kerf_arena_release(&runner->plan_arena);
  kerf_arena_release(&runner->arena);
  kerf_free(runner);
}

kerf_status kerf_find_slot(const kerf_runner *runner, const char *name, kerf_loc loc,
                           kerf_slot **out) {
  int index = 0;
  kerf_status status = name ? kerf_names_find(&runner->names, name, loc, &index)
                            : KERF_ERROR(KERF_INVALID, "a name is needed, and this one is NULL");
  *out = &runner->slots[index < 0 ? 0 : index];
  return !status && index < 0 ? kerf_names_unknown(&runner->names, name, loc) : status;
}

kerf_status kerf_runner_find_argument(const kerf_runner *runner, const char *name, int *out) {
  *out = -1;
  int index = -1;
  if (name) KERF_TRY(kerf_names_find(&runner->names, name, (kerf_loc){0}, &index));
  if (index < 0) return NULL;
  const kerf_slot *slot = &runner->slots[index];
  const kerf_port *port = slot->port ? slot->port : slot->handle;
  if (port) *out = (int)(port - runner->function->args);
  return NULL;
}

kerf_status kerf_require_result(const kerf_runner *runner, int index) {
  int count = runner->function->result_count;
  if (index >= 0 && index < count) return NULL;
  return KERF_ERROR(KERF_INVALID, "there is no result %d: '%s' has %d", index,
                    runner->function->name, count);
}

kerf_status kerf_require_uncompiled(const kerf_runner *runner, const char *what) {
  if (runner->usage.compiles == 0) return NULL;
  return KERF_ERROR(KERF_INVALID, "%s cannot change once the runner has compiled", what);
}

const kerf_function_info *kerf_runner_function(const kerf_runner *runner) {
  return runner->function_info;
}
