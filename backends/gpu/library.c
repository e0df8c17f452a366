#include "backends/gpu/library.h"

#include <math.h>
#include <string.h>

#include "backends/gpu/examples.h"
#include "base/memory.h"

typedef struct kerf_call_launch {
  kerf_kernel base;
  kerf_device *device;
  kerf_library_call call;
  const kerf_kernel *plain, *uncovered;  // The second may be NULL.
  void *plan;
} call_launch;

static void launch(const kerf_kernel *self, void *const *buffers, void *scratch) {
  const call_launch *l = (const call_launch *)self;
  const kerf_kernel *own = l->plan ? l->uncovered : l->plain;
  if (l->plan) kerf_device_call(l->device, l->plan, buffers);
  if (own) own->run(own, buffers, scratch);
}

static const kerf_gpu_kernel *print_plain(kerf_arena *arena, const kerf_library_call *call) {
  switch (call->kind) {
    case KERF_CALL_GEMM: return kerf_gpu_plan_gemm(arena, &call->gemm);
    case KERF_CALL_ATTENTION: return kerf_gpu_plan_attention(arena, &call->attention);
    default: return kerf_gpu_plan_half_convolution(arena, call);
  }
}

// A plain kernel's text has all that there is to know of its call, but for the alignment.
const kerf_kernel *kerf_gpu_plan_call(kerf_gpu_code *code, kerf_arena *scratch,
                                      const kerf_library_call *call) {
  const kerf_kernel *plain = kerf_gpu_code_offer(code, print_plain(scratch, call));
  for (int i = 0; i < code->calls.count; i++)
    if (code->calls.at[i]->plain == plain && code->calls.at[i]->call.alignment == call->alignment)
      return &code->calls.at[i]->base;
  call_launch *l = KERF_NEW(code->arena, call_launch, 1);
  *l = (call_launch){{launch, plain->scratch_bytes}, code->device, *call, plain};
  if (call->heads.sequences)
    l->uncovered = kerf_gpu_code_offer(code, kerf_gpu_plan_uncovered(scratch, call));
  KERF_PUSH(code->arena, code->calls, l);
  return &l->base;
}

// An example, and what it takes to try it.
typedef struct trial {
  uint64_t form;
  const kerf_example *example;
  const kerf_kernel *plain, *table;
  void *plan, *results[2];  // The library's, and the plain kernel's.
} trial;

typedef struct trials {
  kerf_gpu_code code;
  KERF_ARRAY(trial) list;
} trials;

// A library may round the weights of attention to 16 bits, and the result's last bit may differ.
static kerf_status compare(const kerf_device *device, const trial *t) {
  const kerf_type *type = &t->example->buffers[t->example->result].type;
  double tolerance = type->dtype == KERF_F32 ? 1e-3 : type->dtype == KERF_F16 ? 4e-3 : 2e-2;
  for (int64_t i = 0; i < type->shape.dims[0]; i++) {
    double got = kerf_load(type->dtype, t->results[0], i).f;
    double want = kerf_load(type->dtype, t->results[1], i).f;
    if (!(fabs(got - want) <= tolerance * (1 + fabs(want))))
      return KERF_ERROR(
          KERF_SYSTEM,
          "%s in %s fails kerf's test on cuda device %d (%s): element %" PRId64
          " is %g, where the plain kernel gives %g; try another version of the library",
          t->example->title, kerf_dtypes[t->example->call.dtype].name, device->facts.ordinal,
          device->facts.name, i, got, want);
  }
  return NULL;
}

static kerf_status run_both(kerf_device *device, const trial *t, void *const *buffers,
                            void *scratch) {
  const kerf_example *e = t->example;
  for (int i = 0; i < e->count; i++)
    KERF_TRY(kerf_device_write(device, buffers[i], e->buffers[i].data,
                               kerf_type_bytes(&e->buffers[i].type)));
  size_t bytes = kerf_type_bytes(&e->buffers[e->result].type);
  if (t->table)
    t->table->run(t->table, (void *[]){buffers[KERF_FIRST_BIAS], buffers[e->count - 1]}, NULL);
  kerf_device_call(device, t->plan, buffers);
  KERF_TRY(kerf_device_read(device, t->results[0], buffers[e->result], bytes));
  t->plain->run(t->plain, buffers, scratch);
  KERF_TRY(kerf_device_read(device, t->results[1], buffers[e->result], bytes));
  return compare(device, t);
}

static kerf_status run_trial(kerf_device *device, const trial *t) {
  const kerf_example *e = t->example;
  size_t offsets[KERF_MOST_EXAMPLE_BUFFERS + 1] = {0};
  for (int i = 0; i < e->count; i++)
    offsets[i + 1] =
        kerf_align_up(offsets[i] + kerf_type_bytes(&e->buffers[i].type), KERF_ALIGNMENT);
  kerf_memory memory;
  KERF_TRY(kerf_device_allocate(device, KERF_DEVICE_MEMORY,
                                offsets[e->count] + t->plain->scratch_bytes, "a test", &memory));
  void *buffers[KERF_MOST_EXAMPLE_BUFFERS + 1] = {0};
  for (int i = 0; i <= e->count; i++) buffers[i] = memory.at + offsets[i];
  kerf_status status = run_both(device, t, buffers, buffers[e->count]);
  kerf_memory_release(&memory);
  if (!status) device->proven[device->proven_count++ % KERF_COUNT(device->proven)] = t->form;
  return status;
}

// Sets `*can` unless the library has no plan for the example, so that it cannot be tried.
static kerf_status add_trial(trials *all, const kerf_library_call *call, bool *can) {
  kerf_device *device = all->code.device;
  kerf_arena *arena = all->code.arena;
  const kerf_example *e = kerf_example_of(arena, call);
  const kerf_gpu_kernel *plain = print_plain(arena, &e->call);
  trial t = {kerf_hash(0, plain->name, strlen(plain->name)), e};
  *can = true;
  for (size_t i = 0; i < KERF_COUNT(device->proven); i++)
    if (device->proven[i] == t.form) return NULL;
  for (int i = 0; i < all->list.count; i++)
    if (all->list.at[i].form == t.form) return NULL;
  t.plain = kerf_gpu_code_add(&all->code, plain);
  if (e->call.heads.sequences)
    t.table = kerf_gpu_code_add(&all->code, kerf_gpu_plan_table(arena, &e->call));
  for (int i = 0; i < 2; i++)
    t.results[i] = KERF_NEW(arena, char, kerf_type_bytes(&e->buffers[e->result].type));
  KERF_PUSH(arena, all->list, t);
  void **plan = &all->list.at[all->list.count - 1].plan;
  kerf_status status = kerf_device_plan_call(device, &e->call, plan);
  *can = *plan != NULL;
  all->list.count -= !*can;
  return status;
}

static kerf_status load_call(call_launch *l, trials *all) {
  static const char *const notices[] = {
      "cuBLASLt has no algorithm for some of this model's layers, so they will be slower",
      "this attention needs cuDNN 9.15 or later and an engine of it, so it will be slower",
      "these convolutions need cuDNN 9 and an engine of it, so they will be slower"};
  kerf_device *device = l->device;
  bool can = false;
  if (!l->plan) KERF_TRY(kerf_device_plan_call(device, &l->call, &l->plan));
  if (l->plan) KERF_TRY(add_trial(all, &l->call, &can));
  if (!can) kerf_device_drop_plan(device, &l->plan);
  if (!can && device->facts.has_blas && !device->notice) device->notice = notices[l->call.kind];
  kerf_gpu_code_want(can ? l->uncovered : l->plain);
  return NULL;
}

static kerf_status load_and_try(const kerf_gpu_code *code, trials *all) {
  for (int i = 0; i < code->calls.count; i++) KERF_TRY(load_call(code->calls.at[i], all));
  if (all->list.count > 0) KERF_TRY(kerf_gpu_code_build(&all->code, all->code.arena));
  for (int i = 0; i < all->list.count; i++) KERF_TRY(run_trial(code->device, &all->list.at[i]));
  return NULL;
}

kerf_status kerf_gpu_load_calls(kerf_gpu_code *code, kerf_arena *scratch) {
  trials all = {{code->device, scratch}};
  kerf_status status = load_and_try(code, &all);
  for (int i = 0; i < all.list.count; i++)
    kerf_device_drop_plan(code->device, &all.list.at[i].plan);
  kerf_device_unload(code->device, all.code.module);
  return status;
}

void kerf_gpu_unload_calls(kerf_gpu_code *code) {
  for (int i = 0; i < code->calls.count; i++)
    kerf_device_drop_plan(code->device, &code->calls.at[i]->plan);
}
