// Compile and execute launches. A graph is built for known shapes and cached by them, so compiling
// is a trial build of the program, and the cores' executes of one key become one inlined copy of
// it, on the stage of their devices.
#include "formats/mlir/tf/walk.h"

// One core's part in an execution.
typedef struct core_run {
  const char *device;  // NULL until it arrives.
  kerf_values inputs, stand_ins;
} core_run;

typedef struct tf_compiled {
  const tf_program *program;
  int cores;
  kerf_type *arg_types, *result_types;
  kerf_code code;  // Of the error, with its `message`; or KERF_OK.
  const char *message;
  int *next_execution;                // Of each core.
  KERF_ARRAY(core_run *) executions;  // Each has an item for each core.
} tf_compiled;

// The replicas of a program whose executes stand in no replicate, and take turns.
typedef struct loose_team {
  const tf_program *program;
  tf_team *team;
  int next;
} loose_team;

static void check_tiling(mlir_site *s, const tf_compiled *c, const mlir_tiling *tiling,
                         const kerf_type *type) {
  if (tiling->kind == MLIR_TILING_MANUAL || tiling->kind == MLIR_TILING_TUPLE ||
      (tiling->kind == MLIR_TILING_TILED && tiling->manual_dim >= 0))
    kerf_site_fail(s, KERF_UNSUPPORTED, "has a manual sharding, or a tuple of shardings");
  if (tiling->kind == MLIR_TILING_MAXIMAL && tiling->devices[0] >= c->cores)
    kerf_site_fail(s, KERF_INVALID, "puts a value on core %d of %d", tiling->devices[0], c->cores);
  if (tiling->kind == MLIR_TILING_TILED &&
      (tiling->device_count != c->cores || tiling->rank != type->shape.rank))
    kerf_site_fail(s, KERF_INVALID, "has a sharding of rank %d over %d cores, for %s on %d",
                   tiling->rank, tiling->device_count, KERF_TYPE_TEXT(type), c->cores);
}

// The operands are the shapes that the metadata leaves open.
static void settle_arguments(mlir_site *s, tf_compiled *c) {
  int next = 0;
  for (int i = 0; i < c->program->args.count; i++) {
    const tf_parameter *arg = &c->program->args.at[i];
    kerf_type *type = &c->arg_types[i];
    *type = arg->type;
    if (!kerf_shape_is_static(&type->shape)) {
      if (!SITE_REQUIRE(s, next < s->in.count, "needs the shape of argument %d", i)) return;
      type->shape = kerf_tf_shape(s, s->in.at[next++]);
      if (!kerf_shape_admits(&arg->type.shape, &type->shape))
        kerf_site_fail(s, KERF_INVALID, "is given the shape of %s for argument %d, which is %s",
                       KERF_TYPE_TEXT(type), i, KERF_TYPE_TEXT(&arg->type));
    }
    check_tiling(s, c, &arg->tiling, type);
  }
  if (next != s->in.count)
    kerf_site_fail(s, KERF_INVALID, "is given %d shapes, but needs %d", s->in.count, next);
}

// `s` has a builder and a walk of its own.
static void try_program(mlir_site *s, tf_compiled *c) {
  const tf_program *program = c->program;
  if (program->problem) kerf_site_fail(s, KERF_INVALID, "%s", program->problem);
  if (program->cores && program->cores != c->cores)
    kerf_site_fail(s, KERF_INVALID, "gives %d keys, but its metadata has %d cores", c->cores,
                   program->cores);
  settle_arguments(s, c);
  for (int i = 0; i < program->args.count; i++)
    kerf_block_add_arg(s->b, s->b->block, &c->arg_types[i]);
  kerf_values results = kerf_site_call(s, program->main, s->b->block->args);
  for (int i = 0; i < results.count && !site_failed(s); i++) {
    c->result_types[i] = results.at[i]->type;
    check_tiling(s, c, &program->results.at[i].tiling, &c->result_types[i]);
  }
}

static void compile(mlir_site *s, tf_compiled *c) {
  tf_walk tf = {{.in_program = true, .is_trial = true},
                .entry = s->walk->tf->entry,
                .steps = s->walk->tf->steps};
  mlir_walk walk = {s->walk->model,
                    KERF_NEW(s->scratch, kerf_value *, s->walk->model->variables.count),
                    .enter_op = s->walk->enter_op, .lower_op = s->walk->lower_op, .tf = &tf};
  kerf_builder b = kerf_builder_for(kerf_graph_new(s->scratch));
  b.loc = s->op->loc;
  mlir_site trial = {&b, s->scratch, &walk, s->frame, s->op, s->in};
  try_program(&trial, c);
  s->walk->tf->steps = tf.steps;
  if (!b.status) return;
  c->code = kerf_status_code(b.status);
  c->message = kerf_arena_printf(s->scratch, "%s", kerf_status_message(b.status));
  kerf_status_free(b.status);
}

// The results are the status, and a key for each core.
static void lower_compile(mlir_site *s) {
  const tf_program *program = s->op->program;
  int cores = s->op->results.count - 1;
  if (!SITE_REQUIRE(s, cores >= 1 && cores <= KERF_MAX_DEVICES,
                    "needs a status and keys as results"))
    return;
  tf_compiled *c = KERF_NEW(s->scratch, tf_compiled, 1);
  *c = (tf_compiled){program, cores, KERF_NEW(s->scratch, kerf_type, program->args.count),
                     KERF_NEW(s->scratch, kerf_type, program->results.count),
                     .next_execution = KERF_NEW(s->scratch, int, cores)};
  compile(s, c);
  for (int core = -1; core < cores; core++)
    site_emit(s, kerf_tf_new_object(s, (tf_object){.compiled = c, .core = core}));
}

// Returns the status or the key, or NULL; and reports the error of its program.
static const tf_object *compiled_object(mlir_site *s, kerf_value *handle) {
  const tf_object *object;
  kerf_tf_resolve(s, handle, &object);
  if (!SITE_REQUIRE(s, object && object->compiled, "needs a result of 'tf._TPUCompileMlir'"))
    return NULL;
  if (object->compiled->code == KERF_OK) return object;
  kerf_status error = kerf_error_from_message(object->compiled->code, object->compiled->message);
  kerf_site_try(s, kerf_status_while(error, "compiling the TPU program for '%s' on line %d",
                                     s->op->kind->spelling, s->op->loc.line));
  return NULL;
}

static void lower_compile_assert(mlir_site *s) { compiled_object(s, s->in.at[0]); }

static void join_loose_team(mlir_site *s, const tf_program *program) {
  tf_walk *tf = s->walk->tf;
  loose_team *loose = kerf_map_get(&tf->teams, &program, sizeof(void *));
  if (!loose) {
    loose = kerf_arena_copy(s->scratch, &(loose_team){program}, sizeof *loose);
    kerf_map_put(&tf->teams, s->scratch, &loose->program, sizeof(void *), loose);
  }
  tf->context.replica = loose->next++ % program->replicas;
  if (!tf->context.replica) loose->team = kerf_tf_new_team(s, program->replicas);
  tf->context.team = loose->team;
}

static const kerf_placement *stage_of(mlir_site *s, const tf_compiled *c, core_run *runs) {
  const char **devices = KERF_NEW(s->scratch, const char *, c->cores);
  for (int core = 0; core < c->cores; core++) {
    if (!*runs[core].device) runs[core].device = kerf_tf_core(s, core, c->cores);
    devices[core] = runs[core].device;
  }
  kerf_mesh mesh = {0};
  for (int i = 0; i < c->program->args.count; i++)
    kerf_tiling_refine_mesh(&c->program->args.at[i].tiling, &mesh);
  for (int i = 0; i < c->program->results.count; i++)
    kerf_tiling_refine_mesh(&c->program->results.at[i].tiling, &mesh);
  return kerf_tf_stage(s, devices, c->cores, mesh);
}

// Takes the first of `values`.
static kerf_value *shift(kerf_values *values) {
  kerf_value *first = values->at[0];
  *values = some_of(*values, 1, values->count - 1);
  return first;
}

static kerf_values whole_arguments(mlir_site *s, const tf_compiled *c, core_run *runs) {
  kerf_value **parts = KERF_NEW(s->scratch, kerf_value *, c->cores);
  kerf_values args = {0};
  for (int i = 0; i < c->program->args.count; i++) {
    const mlir_tiling *tiling = &c->program->args.at[i].tiling;
    for (int core = 0; core < c->cores; core++)
      if (kerf_tf_holds(tiling, core)) parts[core] = shift(&runs[core].inputs);
    kerf_value *whole = kerf_tf_join(s, tiling, parts, &c->arg_types[i].shape);
    KERF_PUSH(s->scratch, args, kerf_tf_annotate(s, whole, tiling));
  }
  return args;
}

static void run_program(mlir_site *s, const tf_compiled *c, core_run *runs) {
  tf_context *context = &s->walk->tf->context, outer = *context;
  const kerf_placement *own = s->b->placement;
  if (!context->team && c->program->replicas > 1) join_loose_team(s, c->program);
  const kerf_placement *stage = s->b->placement = stage_of(s, c, runs);
  context->in_program = true;
  kerf_values results = kerf_site_call(s, c->program->main, whole_arguments(s, c, runs));
  for (int i = 0; i < results.count && !site_failed(s); i++) {
    const mlir_tiling *tiling = &c->program->results.at[i].tiling;
    s->b->placement = stage;
    kerf_value *whole = kerf_tf_annotate(s, results.at[i], tiling);
    for (int core = 0; core < c->cores; core++) {
      if (!kerf_tf_holds(tiling, core)) continue;
      s->b->placement = kerf_tf_stage(s, &runs[core].device, 1, (kerf_mesh){0});
      kerf_tf_keep_promise(s, shift(&runs[core].stand_ins), kerf_tf_tile(s, tiling, whole, core));
    }
  }
  s->b->placement = own;
  *context = outer;
}

static bool are_inputs_of(mlir_site *s, const tf_compiled *c, int core, kerf_values inputs) {
  int next = 0;
  for (int i = 0; i < c->program->args.count; i++) {
    const mlir_tiling *tiling = &c->program->args.at[i].tiling;
    if (!kerf_tf_holds(tiling, core) || next++ >= inputs.count) continue;
    kerf_type wanted = kerf_tf_tile_type(tiling, c->arg_types[i]),
              *given = &inputs.at[next - 1]->type;
    if (!kerf_type_equal(given, &wanted))
      kerf_site_fail(s, KERF_INVALID, "has %s as operand %d, but core %d of its program takes %s",
                     KERF_TYPE_TEXT(given), next - 1, core, KERF_TYPE_TEXT(&wanted));
  }
  return SITE_REQUIRE(s, next == inputs.count,
                      "has %d operands before its key, but core %d takes %d", inputs.count, core,
                      next);
}

// The cores' Nth executes of a key are one execution, which the last of them to arrive builds.
static kerf_values execute(mlir_site *s, kerf_values inputs) {
  const tf_object *key = compiled_object(s, s->in.at[s->in.count - 1]);
  if (!key || !SITE_REQUIRE(s, key->core >= 0, "needs a key, not a status") ||
      !are_inputs_of(s, key->compiled, key->core, inputs))
    return (kerf_values){0};
  tf_compiled *c = key->compiled;
  int number = c->next_execution[key->core]++;
  if (number == c->executions.count)
    KERF_PUSH(s->scratch, c->executions, KERF_NEW(s->scratch, core_run, c->cores));
  core_run *runs = c->executions.at[number];
  kerf_values results = {0};
  for (int i = 0; i < c->program->results.count; i++) {
    const mlir_tiling *tiling = &c->program->results.at[i].tiling;
    kerf_type type = kerf_tf_tile_type(tiling, c->result_types[i]);
    if (kerf_tf_holds(tiling, key->core)) KERF_PUSH(s->scratch, results, kerf_tf_promise(s, &type));
  }
  runs[key->core] = (core_run){s->b->placement ? s->b->placement->devices[0] : "", inputs, results};
  bool is_complete = true;
  for (int core = 0; core < c->cores; core++) is_complete &= runs[core].device != NULL;
  s->walk->tf->steps += c->cores;
  if (is_complete) run_program(s, c, runs);
  return results;
}

static tf_integers read_indices(mlir_site *s, const char *name) {
  const mlir_attr *list = kerf_mlir_field_of_kind(&s->op->attrs, name, MLIR_ATTR_LIST);
  tf_integers indices = {0};
  for (int i = 0; list && i < list->list.count; i++)
    if (SITE_REQUIRE(s, list->list.at[i]->kind == MLIR_ATTR_NUMBER, "needs numbers in '%s'", name))
      KERF_PUSH(s->scratch, indices, list->list.at[i]->number.value.i);
  return indices;
}

// The operands that are resources are read first. A result that is stored in one is left out.
static void lower_execute(mlir_site *s) {
  tf_integers reads = read_indices(s, "device_var_reads_indices");
  tf_integers updates = read_indices(s, "device_var_updates_indices");
  kerf_values inputs = {0};
  if (!SITE_REQUIRE(s, reads.count == updates.count && s->in.count == s->op->operands.count,
                    "needs tensors, and an index to update for each that it reads"))
    return;
  for (int i = 0; i < s->in.count - 1; i++)
    KERF_PUSH(s->scratch, inputs,
              s->op->operands.at[i].type->handle ? kerf_tf_read(s, s->in.at[i]) : s->in.at[i]);
  kerf_values results = execute(s, inputs);
  bool *stored = KERF_NEW(s->scratch, bool, results.count);
  for (int i = 0; i < reads.count; i++) {
    int64_t read = reads.at[i], update = updates.at[i];
    if (!SITE_REQUIRE(s,
                      read >= 0 && read < inputs.count && s->op->operands.at[read].type->handle &&
                          update >= -1 && update < results.count,
                      "has a variable index that is no resource, or no result of its program"))
      return;
    if (update < 0) continue;
    kerf_tf_write(s, s->in.at[read], results.at[update]);
    stored[update] = true;
  }
  for (int i = 0; i < results.count; i++)
    if (!stored[i]) site_emit(s, results.at[i]);
}

#define ANY (MLIR_MORE_OPERANDS | MLIR_HANDLES)

const mlir_rule kerf_tf_tpu_rules[] = {
    {"tf._TPUCompileMlir", lower_compile, 0, "a status and keys, known while building",
     MLIR_MORE_OPERANDS},
    {"tf.TPUCompileSucceededAssert", lower_compile_assert, 1, "the program's error, if any",
     MLIR_HANDLES},
    {"tf.TPUExecute", lower_execute, 1, "the program's ops, once for all its cores", ANY},
    {"tf.TPUExecuteAndUpdateVariables", lower_execute, 1,
     "the program's ops, once for all its cores", ANY | MLIR_STORES},
    {NULL},
};
