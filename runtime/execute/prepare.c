#include "runtime/execute/prepare.h"

#include <stdlib.h>

#include "base/memory.h"
#include "graph/build.h"
#include "graph/ops.h"
#include "graph/passes/analysis.h"
#include "graph/variable.h"
#include "runtime/execute/execute.h"
#include "runtime/execute/load.h"

typedef struct hashing {
  const bool *fixed;
  int device;
  uint64_t *hashes;
} hashing;

static void hash_results(void *context, const kerf_op *op) {
  const hashing *h = context;
  if (op->result_count == 0) return;
  bool is_state = kerf_is_state(op->results[0]);
  if (!is_state && !h->fixed[op->results[0]->id]) return;
  // Devices that share a rank take turns, so they cannot share what they change.
  uint64_t hash = kerf_op_hash(op);
  if (is_state) hash = kerf_hash(hash, &h->device, sizeof h->device);
  for (int i = 0; i < op->operand_count; i++)
    hash = kerf_hash(hash, &h->hashes[op->operands[i]->id], sizeof hash);
  for (int i = 0; i < op->result_count; i++)
    h->hashes[op->results[i]->id] = kerf_hash(hash, &i, sizeof i);
}

uint64_t *kerf_hash_fixed_values(kerf_arena *arena, const kerf_device_program *program) {
  const kerf_graph *graph = program->graph;
  hashing h = {kerf_find_fixed(arena, graph), program->device,
               KERF_NEW(arena, uint64_t, graph->value_count)};
  kerf_walk(graph->body, hash_results, &h);
  return h.hashes;
}

uint64_t kerf_weight_key(const uint64_t *hashes, const kerf_weight_need *need) {
  return hashes[need->value->id] ^ need->form;
}

// Memory that is reused from weight to weight, so that its pages fault only once.
typedef struct workspace {
  char *memory;
  size_t bytes;
} workspace;

typedef struct preparer {
  kerf_engine_options options;
  const kerf_weight_store *store;
  const uint64_t *hashes;
  kerf_arena *arena;  // Rewound after each weight.
  kerf_value **map;   // These two by value id.
  bool *seen;
  workspace *unpacked, *temporaries;
} preparer;

static kerf_status make_room(workspace *space, size_t bytes) {
  if (space->memory && bytes <= space->bytes) return NULL;
  kerf_free(space->memory);
  *space = (workspace){kerf_alloc(bytes), bytes};
  if (space->memory) return NULL;
  return KERF_ERROR(KERF_NO_MEMORY, "out of memory for %zu bytes to prepare a weight in", bytes);
}

static kerf_status read_variable(const kerf_op *op, void *out) {
  const kerf_variable *variable = op->attrs->variable.source;
  if (!variable->read)
    return KERF_ERROR_AT(variable->loc, KERF_INVALID, "the variable '%s' has no value",
                         variable->name);
  kerf_box box = kerf_variable_box(op);
  return kerf_shape_count(&box.shape) ? variable->read(variable, &box, out) : NULL;
}

// The dense form of `value`, if that has been prepared already, where the host can read it.
static void *already_prepared(const preparer *p, const kerf_value *value) {
  if (p->store->device->facts.kind != KERF_ON_CPU) return NULL;
  const kerf_weight *weight = kerf_find_weight(p->store, p->hashes[value->id]);
  return weight && weight->filled ? kerf_weight_data(weight) : NULL;
}

static int by_id(const void *a, const void *b) {
  return (*(const kerf_value *const *)a)->id - (*(const kerf_value *const *)b)->id;
}

typedef KERF_ARRAY(const kerf_value *) value_list;

// Builds a graph of all that `root` is computed from. Its arguments are `inputs`: variables, and
// values that are prepared already.
static kerf_status extract(preparer *p, const kerf_value *root, value_list *inputs,
                           kerf_graph **out) {
  *out = kerf_graph_new(p->arena);
  kerf_builder b = kerf_builder_for(*out);
  value_list found = {0}, computed = {0};
  KERF_PUSH(p->arena, found, root);
  for (int i = 0; i < found.count; i++) {
    const kerf_value *value = found.at[i];
    if (value->op->code == KERF_OP_VARIABLE || already_prepared(p, value)) {
      p->map[value->id] = kerf_block_add_arg(&b, b.block, &value->type);
      KERF_PUSH(p->arena, *inputs, value);
      continue;
    }
    p->map[value->id] = NULL;
    KERF_PUSH(p->arena, computed, value);
    for (int k = 0; k < value->op->operand_count; k++) {
      const kerf_value *operand = value->op->operands[k];
      if (!p->seen[operand->id]) KERF_PUSH(p->arena, found, operand);
      p->seen[operand->id] = true;
    }
  }
  for (int i = 0; i < found.count; i++) p->seen[found.at[i]->id] = false;
  // An op's operands were made before it, so they have smaller ids.
  if (computed.count) qsort(computed.at, (size_t)computed.count, sizeof(kerf_value *), by_id);
  for (int i = 0; i < computed.count && !b.status; i++)
    if (!p->map[computed.at[i]->id]) kerf_copy_op(&b, computed.at[i]->op, p->map);
  if (!b.status) kerf_block_add_result(&b, b.block, p->map[root->id]);
  return kerf_builder_take_status(&b);
}

static size_t aligned(size_t bytes) { return kerf_align_up(bytes, KERF_ALIGNMENT); }

static kerf_status compute(preparer *p, const kerf_value *value, void *out) {
  if (value->op->code == KERF_OP_VARIABLE) return read_variable(value->op, out);
  value_list inputs = {0};
  kerf_graph *graph = NULL;
  kerf_device_program *program = NULL;
  KERF_TRY(extract(p, value, &inputs, &graph));
  kerf_target host = kerf_target_for(&p->options.cpu, NULL, KERF_F32_BY_F32);
  KERF_TRY(kerf_compile_graph(&host, p->arena, graph, false, &program));

  size_t used = aligned(program->scratch_bytes) + program->activation_bytes, bytes = used;
  for (int i = 0; i < inputs.count; i++)
    if (!already_prepared(p, inputs.at[i])) bytes += aligned(kerf_type_bytes(&inputs.at[i]->type));
  KERF_TRY(make_room(p->temporaries, bytes));
  void **allocations = program->allocations.at;
  allocations[KERF_ACTIVATIONS] = p->temporaries->memory + aligned(program->scratch_bytes);
  for (int i = 0; i < inputs.count; i++) {
    void **arg = &allocations[KERF_FIRST_ARG + i];
    *arg = already_prepared(p, inputs.at[i]);
    if (*arg) continue;
    *arg = p->temporaries->memory + used;
    used += aligned(kerf_type_bytes(&inputs.at[i]->type));
    KERF_TRY(read_variable(inputs.at[i]->op, *arg));
  }
  allocations[KERF_FIRST_ARG + inputs.count] = out;
  program->scratch = p->temporaries->memory;
  kerf_run run = {&p->options, &program, 1, .eval = {p->arena}};
  return kerf_run_programs(&run);
}

static kerf_status pack(preparer *p, const kerf_weight_need *need, void *out) {
  const kerf_op *constant = kerf_made_by(need->value, KERF_OP_CONSTANT);
  const char *source = constant ? constant->attrs->constant.data : already_prepared(p, need->value);
  if (!source) {
    KERF_TRY(make_room(p->unpacked, kerf_type_bytes(&need->value->type)));
    KERF_TRY(compute(p, need->value, p->unpacked->memory));
    source = p->unpacked->memory;
  }
  const kerf_kernel *kernel = kerf_plan_pack(&p->options.cpu, p->arena, need->pack);
  KERF_TRY(make_room(p->temporaries, kernel->scratch_bytes));
  kernel->run(
      kernel,
      (void *[]){(void *)(source + need->offset * kerf_operand_size(need->pack->arithmetic)), out},
      p->temporaries->memory);
  return NULL;
}

static kerf_status upload(preparer *p, const kerf_weight_need *need, void *out) {
  const kerf_op *constant = kerf_made_by(need->value, KERF_OP_CONSTANT);
  if (constant)
    return kerf_device_write(p->store->device, out, constant->attrs->constant.data, need->bytes);
  KERF_TRY(make_room(p->unpacked, need->bytes));
  KERF_TRY(compute(p, need->value, p->unpacked->memory));
  return kerf_device_write(p->store->device, out, p->unpacked->memory, need->bytes);
}

static kerf_status load_stored(const preparer *p, const kerf_device_program *program,
                               size_t *bytes) {
  KERF_ARRAY(kerf_weight_load) loads = {0};
  for (int i = 0; i < program->weights.count; i++) {
    const kerf_weight_need *need = &program->weights.at[i];
    kerf_weight *weight = kerf_find_weight(p->store, kerf_weight_key(p->hashes, need));
    if (weight->filled || !kerf_loads_in_parts(need)) continue;
    KERF_PUSH(p->arena, loads, (kerf_weight_load){need, kerf_weight_data(weight)});
    weight->filled = true;
    *bytes += need->bytes;
  }
  return kerf_load_in_parts(&p->options.cpu, p->arena, loads.at, loads.count);
}

static kerf_status fill_all(preparer p, kerf_arena *scratch, const kerf_device_program *program,
                            size_t *bytes) {
  p.arena = scratch;
  p.map = KERF_NEW(scratch, kerf_value *, program->graph->value_count);
  p.seen = KERF_NEW(scratch, bool, program->graph->value_count);
  if (!program->gpu) KERF_TRY(load_stored(&p, program, bytes));
  kerf_arena_mark mark = kerf_arena_here(scratch);
  for (int i = 0; i < program->weights.count; i++) {
    const kerf_weight_need *need = &program->weights.at[i];
    kerf_weight *weight = kerf_find_weight(p.store, kerf_weight_key(p.hashes, need));
    if (weight->filled) continue;
    void *out = kerf_weight_data(weight);
    KERF_TRY(program->gpu ? upload(&p, need, out)
             : need->pack ? pack(&p, need, out)
                          : compute(&p, need->value, out));
    weight->filled = true;
    *bytes += need->bytes;
    kerf_arena_rewind(scratch, mark);
  }
  return NULL;
}

static kerf_status fill_guarded(const preparer *p, const kerf_device_program *program,
                                size_t *bytes) {
  KERF_RETURN_GUARDED(scratch, fill_all(*p, scratch, program, bytes));
}

kerf_status kerf_fill_weights(const kerf_cpu *cpu, const kerf_weight_store *store,
                              const kerf_device_program *program, const uint64_t *hashes,
                              size_t *bytes) {
  workspace unpacked = {0}, temporaries = {0};
  preparer p = {{*cpu}, store, hashes, .unpacked = &unpacked, .temporaries = &temporaries};
  kerf_status status = fill_guarded(&p, program, bytes);
  kerf_free(unpacked.memory);
  kerf_free(temporaries.memory);
  return status;
}
