#include "runtime/execute/engine.h"

#include "base/clock.h"
#include "base/memory.h"
#include "graph/passes/analysis.h"
#include "runtime/execute/dump.h"
#include "runtime/execute/execute.h"
#include "runtime/execute/prepare.h"

// What the engine holds on the CPU or on one GPU.
typedef struct device_memory {
  kerf_weight_store weights;
  kerf_memory activations;  // Kernel scratch, then each device's activations.
  kerf_memory pinned;
} device_memory;
enum { MOST_MEMORIES = 1 + KERF_MAX_GPUS };

// What a program needs of a memory.
typedef struct demand {
  size_t scratch_bytes, activation_bytes, pinned_bytes;
} demand;

struct kerf_engine {
  kerf_engine_options options;
  int devices_per_rank;
  kerf_device host;
  device_memory memories[MOST_MEMORIES];  // The host's, then by the GPU's ordinal. One that is
                                          // unused has no device.
  kerf_arena fallback;                    // The reference loops' temporaries, kept from run to run.
  kerf_engine_stats stats;
};

struct kerf_rank_program {
  kerf_engine *engine;
  kerf_arena arena;
  int count;
  kerf_device_program **devices;  // One for each of the rank's devices.
  kerf_collective **awaited;
  demand demands[MOST_MEMORIES];
  KERF_ARRAY(kerf_slab *) slabs;  // Those that it uses.
};

static kerf_device *gpu_of(const kerf_engine *engine, int local) {
  return engine->options.gpus ? engine->options.gpus[local] : NULL;
}

static int memory_of(const kerf_engine *engine, int local) {
  const kerf_device *gpu = gpu_of(engine, local);
  return gpu ? 1 + gpu->facts.ordinal : 0;
}

kerf_status kerf_engine_create(const kerf_engine_options *options, kerf_engine **out) {
  kerf_engine *engine = kerf_alloc(sizeof *engine);
  if (!engine) return kerf_out_of_memory();
  *engine = (kerf_engine){*options, options->device_count / kerf_world_size(options->world)};
  for (int i = 0; i < engine->devices_per_rank; i++)
    engine->memories[memory_of(engine, i)].weights.device =
        gpu_of(engine, i) ? gpu_of(engine, i) : &engine->host;
  kerf_status status = kerf_device_open(&engine->host);
  if (status)
    kerf_engine_destroy(engine);
  else
    *out = engine;
  return status;
}

void kerf_engine_destroy(kerf_engine *engine) {
  if (!engine) return;
  for (device_memory *s = engine->memories; s < engine->memories + MOST_MEMORIES; s++) {
    kerf_clear_weights(&s->weights);
    kerf_memory_release(&s->activations);
    kerf_memory_release(&s->pinned);
  }
  kerf_device_close(&engine->host);
  kerf_arena_release(&engine->fallback);
  kerf_free(engine);
}

kerf_engine_stats kerf_engine_stats_now(const kerf_engine *engine) {
  kerf_engine_stats stats = engine->stats;
  for (const device_memory *s = engine->memories; s < engine->memories + MOST_MEMORIES; s++) {
    stats.weight_bytes += s->weights.bytes;
    stats.activation_bytes += s->activations.bytes + s->pinned.bytes;
  }
  return stats;
}

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static kerf_status compile_devices(kerf_rank_program *program, const kerf_graph *const *graphs,
                                   const char *dump_folder) {
  const kerf_engine *engine = program->engine;
  int count = engine->devices_per_rank;
  program->devices = KERF_NEW(&program->arena, kerf_device_program *, count);
  program->awaited = KERF_NEW(&program->arena, kerf_collective *, count);
  for (int i = 0; i < count; i++, program->count++) {
    kerf_dump_place dump = {dump_folder, kerf_world_rank(engine->options.world) * count + i};
    kerf_target target =
        kerf_target_for(&engine->options.cpu, gpu_of(engine, i), engine->options.precision);
    target.world = engine->options.world;
    target.devices_per_rank = count;
    target.rank_memory = (double)engine->options.memory_limit;
    target.dump = dump.folder ? kerf_dump_pass : NULL;
    target.dump_context = &dump;
    KERF_TRY(kerf_compile_graph(&target, &program->arena, graphs[i], true, &program->devices[i]));
    kerf_device_program *device_program = program->devices[i];
    device_program->device = dump.device;
    demand *d = &program->demands[memory_of(engine, i)];
    d->scratch_bytes =
        larger(d->scratch_bytes, kerf_align_up(device_program->scratch_bytes, KERF_ALIGNMENT));
    d->activation_bytes += device_program->activation_bytes;
    d->pinned_bytes += device_program->pinned_bytes;
  }
  return NULL;
}

static kerf_status compile_guarded(kerf_rank_program *program, const kerf_graph *const *graphs,
                                   const char *dump_folder) {
  KERF_RETURN_GUARDED(scratch, compile_devices(program, graphs, dump_folder));
}

kerf_status kerf_rank_program_compile(kerf_engine *engine, const kerf_graph *const *graphs,
                                      const char *dump_folder, kerf_rank_program **out) {
  kerf_rank_program *program = kerf_alloc(sizeof *program);
  if (!program) return kerf_out_of_memory();
  *program = (kerf_rank_program){.engine = engine};
  kerf_status status = compile_guarded(program, graphs, dump_folder);
  if (status)
    kerf_rank_program_destroy(program);
  else
    *out = program;
  return status;
}

const kerf_op *kerf_rank_program_host_op(const kerf_rank_program *program, int index) {
  for (int i = 0; i < program->count; i++) {
    const kerf_gpu_code *code = program->devices[i]->gpu;
    if (code && index < code->host_ops.count) return code->host_ops.at[index];
    if (code) index -= code->host_ops.count;
  }
  return NULL;
}

static void release_slabs(kerf_rank_program *program) {
  for (int i = 0; i < program->slabs.count; i++)
    if (program->slabs.at[i]) kerf_release_slab(program->slabs.at[i]);
  program->slabs.count = 0;
}

void kerf_rank_program_destroy(kerf_rank_program *program) {
  if (!program) return;
  release_slabs(program);
  for (int i = 0; i < program->count; i++) kerf_gpu_code_unload(program->devices[i]->gpu);
  kerf_arena_release(&program->arena);
  kerf_free(program);
}

static uint64_t state_key(const struct kerf_variable *variable, int device) {
  uintptr_t parts[] = {(uintptr_t)variable, (uintptr_t)device};
  return kerf_hash(0, parts, sizeof parts);
}

// One of the program's own slabs, which are those that have no memory yet. NULL if none can be had.
static kerf_slab *slab_with_room(kerf_rank_program *program, kerf_weight_store *store,
                                 size_t bytes) {
  kerf_slab *last = store->slabs;
  uint64_t most = store->device->facts.largest_block;
  if (last && !last->memory.at && (!most || last->bytes + bytes + KERF_ALIGNMENT <= most))
    return last;
  KERF_PUSH(&program->arena, program->slabs, NULL);
  return program->slabs.at[program->slabs.count - 1] = kerf_open_slab(store);
}

// Finds each of the device's weights, or makes room for it in a slab of the program's own.
static kerf_status claim_weights(kerf_rank_program *program, kerf_weight_store *store,
                                 const kerf_device_program *device_program,
                                 const uint64_t *hashes) {
  for (int i = 0; i < device_program->weights.count; i++) {
    const kerf_weight_need *need = &device_program->weights.at[i];
    uint64_t key = kerf_weight_key(hashes, need);
    const kerf_weight *weight = kerf_find_weight(store, key);
    if (!weight) {
      kerf_slab *slab = slab_with_room(program, store, need->bytes);
      if (!slab) return kerf_out_of_memory();
      weight = kerf_add_weight(slab, key, need->bytes);
      slab->holds_state |= kerf_is_state(need->value);
      if (kerf_is_state(need->value))
        kerf_alias_weight(
            weight, state_key(need->value->op->attrs->variable.source, device_program->device));
    }
    int held = 0;
    while (held < program->slabs.count && program->slabs.at[held] != weight->slab) held++;
    if (held < program->slabs.count) continue;
    KERF_PUSH(&program->arena, program->slabs, weight->slab);
    weight->slab->users++;
  }
  return NULL;
}

static kerf_status check_limit(const kerf_rank_program *program) {
  const kerf_engine *engine = program->engine;
  size_t weights = 0, activations = 0, limit = engine->options.memory_limit;
  for (int i = 0; i < MOST_MEMORIES; i++) {
    const device_memory *s = &engine->memories[i];
    const demand *d = &program->demands[i];
    for (const kerf_slab *slab = s->weights.slabs; slab; slab = slab->next) weights += slab->bytes;
    activations += larger(s->activations.bytes, d->scratch_bytes + d->activation_bytes) +
                   larger(s->pinned.bytes, d->pinned_bytes);
  }
  if (!limit || weights + activations <= limit) return NULL;
  return KERF_ERROR(KERF_NO_MEMORY,
                    "this rank needs %zu bytes (%zu of weights, %zu of activations), but its "
                    "memory limit is %zu; split the model over more ranks",
                    weights + activations, weights, activations, limit);
}

// An old block stays until the new one is had, so that the other programs can still run.
static kerf_status make_room(device_memory *s, const demand *d) {
  kerf_device *device = s->weights.device;
  if (!device) return NULL;
  KERF_TRY(kerf_device_reserve(device, KERF_DEVICE_MEMORY, d->scratch_bytes + d->activation_bytes,
                               "activations", &s->activations));
  KERF_TRY(kerf_device_reserve(device, KERF_PINNED_MEMORY, d->pinned_bytes, "copies for the host",
                               &s->pinned));
  for (kerf_slab *slab = s->weights.slabs; slab && !slab->memory.at; slab = slab->next)
    KERF_TRY(kerf_commit_slab(slab));
  return NULL;
}

static kerf_status fill(kerf_engine *engine, const kerf_weight_store *store,
                        kerf_device_program *device_program, const uint64_t *hashes) {
  KERF_TRY(kerf_fill_weights(&engine->options.cpu, store, device_program, hashes,
                             &engine->stats.prepared_bytes));
  for (int w = 0; w < device_program->weights.count; w++) {
    const kerf_weight_need *need = &device_program->weights.at[w];
    device_program->allocations.at[need->allocation] =
        kerf_weight_data(kerf_find_weight(store, kerf_weight_key(hashes, need)));
  }
  return NULL;
}

static kerf_status prepare(kerf_rank_program *program, kerf_arena *scratch) {
  kerf_engine *engine = program->engine;
  const uint64_t **hashes = KERF_NEW(scratch, const uint64_t *, program->count);
  for (int i = 0; i < program->count; i++) {
    hashes[i] = kerf_hash_fixed_values(scratch, program->devices[i]);
    KERF_TRY(claim_weights(program, &engine->memories[memory_of(engine, i)].weights,
                           program->devices[i], hashes[i]));
  }
  KERF_TRY(check_limit(program));
  for (int i = 0; i < MOST_MEMORIES; i++)
    KERF_TRY(make_room(&engine->memories[i], &program->demands[i]));
  for (int i = 0; i < program->count; i++)
    if (program->devices[i]->gpu) KERF_TRY(kerf_gpu_code_load(program->devices[i]->gpu, scratch));
  for (int i = 0; i < program->count; i++)
    KERF_TRY(fill(engine, &engine->memories[memory_of(engine, i)].weights, program->devices[i],
                  hashes[i]));
  // State outlives every program, and goes with the engine.
  for (int i = 0; i < program->slabs.count; i++)
    program->slabs.at[i]->users += program->slabs.at[i]->holds_state;
  return NULL;
}

static kerf_status prepare_guarded(kerf_rank_program *program) {
  KERF_RETURN_GUARDED(scratch, prepare(program, scratch));
}

kerf_status kerf_rank_program_prepare(kerf_rank_program *program) {
  kerf_status status = prepare_guarded(program);
  if (status) release_slabs(program);  // No other program may find a half-filled slab.
  return status;
}

static void bind_memory(const kerf_rank_program *program, const void *const *args,
                        void *const *results) {
  demand used[MOST_MEMORIES] = {0};
  for (int i = 0; i < program->count; i++) {
    kerf_device_program *device_program = program->devices[i];
    const kerf_block *body = device_program->graph->body;
    int at = memory_of(program->engine, i);
    const device_memory *s = &program->engine->memories[at];
    void **allocations = device_program->allocations.at;
    device_program->scratch = s->activations.at;
    allocations[KERF_ACTIVATIONS] =
        s->activations.at + program->demands[at].scratch_bytes + used[at].activation_bytes;
    if (device_program->gpu)
      allocations[device_program->pinned_allocation] = s->pinned.at + used[at].pinned_bytes;
    used[at].activation_bytes += device_program->activation_bytes;
    used[at].pinned_bytes += device_program->pinned_bytes;
    for (int k = 0; k < body->args.count; k++) allocations[KERF_FIRST_ARG + k] = (void *)*args++;
    for (int k = 0; k < kerf_own_result_count(device_program->graph); k++)
      allocations[KERF_FIRST_ARG + body->args.count + k] = *results++;
  }
}

// Adds the GPUs' own totals times `sign`, so that what they do between runs drops out.
static void count_gpu_work(kerf_engine *engine, int sign) {
  for (int i = 1; i < MOST_MEMORIES; i++) {
    const kerf_device *gpu = engine->memories[i].weights.device;
    if (!gpu) continue;
    engine->stats.gpu_launches += sign * gpu->launches;
    engine->stats.uploaded_bytes += sign * gpu->uploaded_bytes;
    engine->stats.downloaded_bytes += sign * gpu->downloaded_bytes;
  }
}

static kerf_status run_guarded(kerf_run *run) {
  KERF_RETURN_GUARDED(scratch, kerf_run_programs(run));
}

kerf_status kerf_rank_program_run(kerf_rank_program *program, const void *const *args,
                                  void *const *results, kerf_checks *checks) {
  kerf_engine *engine = program->engine;
  double start = kerf_now();
  bind_memory(program, args, results);
  kerf_run run = {&engine->options,
                  program->devices,
                  program->count,
                  program->awaited,
                  {&engine->fallback, checks}};
  count_gpu_work(engine, -1);
  kerf_status status = run_guarded(&run);
  count_gpu_work(engine, 1);
  engine->stats.wait_seconds += run.wait_seconds;
  engine->stats.compute_seconds += kerf_now() - start - run.wait_seconds;
  if (status) kerf_world_fail(engine->options.world, kerf_status_copy(status));
  return status;
}

kerf_device_program *kerf_rank_program_alone(const kerf_rank_program *program) {
  return program->count == 1 ? program->devices[0] : NULL;
}

kerf_status kerf_engine_copy_state(kerf_engine *engine, const struct kerf_variable *variable,
                                   int device, void *host, bool writes, bool *is_held) {
  const kerf_weight_store *store =
      &engine->memories[memory_of(engine, device % engine->devices_per_rank)].weights;
  const kerf_weight *weight = kerf_find_weight(store, state_key(variable, device));
  *is_held = weight != NULL;
  if (!weight) return NULL;
  return writes ? kerf_device_write(store->device, kerf_weight_data(weight), host, weight->bytes)
                : kerf_device_read(store->device, host, kerf_weight_data(weight), weight->bytes);
}

kerf_status kerf_survey_graph(kerf_target target, kerf_arena *arena, const kerf_graph *graph,
                              const kerf_cluster *cluster, int devices_per_rank,
                              kerf_workload *out) {
  *out = (kerf_workload){0};
  target.devices_per_rank = devices_per_rank;
  target.rank_count = cluster->rank_count;
  target.hosts = cluster->hosts;
  target.workload = out;
  kerf_device_program *device_program = NULL;
  KERF_TRY(kerf_compile_graph(&target, arena, graph, true, &device_program));
  out->activation_bytes = device_program->activation_bytes + device_program->pinned_bytes +
                          kerf_align_up(device_program->scratch_bytes, KERF_ALIGNMENT);
  for (int i = 0; device_program->gpu && i < device_program->gpu->host_ops.count; i++)
    KERF_PUSH(arena, out->host_ops, device_program->gpu->host_ops.at[i]);
  for (int i = 0; i < device_program->weights.count; i++)
    out->weight_bytes += kerf_align_up(device_program->weights.at[i].bytes, KERF_ALIGNMENT);
  return NULL;
}
