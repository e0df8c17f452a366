// Types and values for what the caller left out, so that a model can be planned or timed as it is.
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "runtime/runner/runner.h"

// For open dimensions after the first, which is taken for the batch. A model may refuse a long
// sequence, so they are tried in turn.
static const int64_t guessed_sizes[] = {128, 32, 8, 1};

// Floats keep a network's activations near 1, away from overflow and from slow subnormals. Vectors
// are positive, since one may be a variance.
static double synthetic_value(const kerf_slot *slot, const kerf_type *type, kerf_random *random) {
  if (kerf_dtype_is_float(type->dtype)) {
    double unit = kerf_random_unit(random);
    if (type->shape.rank < 2) return 0.5 + unit / 2;
    int64_t columns = type->shape.dims[type->shape.rank - 1];
    return (2 * unit - 1) / sqrt((double)kerf_shape_count(&type->shape) / (double)columns);
  }
  bool has_range = slot->port && slot->port->range_of && slot->port->range > 0;
  return (double)kerf_random_between(random, 0, has_range ? slot->port->range - 1 : 1);
}

// Each element depends on its name and place alone, so every rank's share fits one whole tensor.
static void fill(const kerf_slot *slot, const kerf_type *type, const kerf_box *box, void *out) {
  int64_t count = kerf_shape_count(&box->shape), index[KERF_MAX_RANK] = {0};
  uint64_t seed = kerf_hash(0, slot->name, strlen(slot->name));
  uint64_t corner = count ? (uint64_t)kerf_shape_offset(&type->shape, box->start) : 0;
  for (int64_t i = 0; i < count; i++, kerf_shape_next(&box->shape, index)) {
    kerf_random random = {seed + corner + (uint64_t)kerf_shape_offset(&type->shape, index)};
    kerf_store_double(type->dtype, out, i, synthetic_value(slot, type, &random));
  }
}

static kerf_status read_synthetic(const kerf_variable *self, const kerf_box *box, void *out) {
  fill(self->source, &self->type, box, out);
  return NULL;
}

static kerf_status identify_synthetic(const kerf_variable *self, uint64_t *out) {
  *out = kerf_hash(0, self->name, strlen(self->name));
  return NULL;
}

void kerf_synthesize_weight(kerf_slot *slot) {
  slot->weight.read = read_synthetic;
  slot->weight.identify = identify_synthetic;
  slot->weight.source = slot;
  slot->weight.reads_in_parts = true;
}

// Inputs that are open in the same dimension mostly share its size, as a batch's.
static int64_t guess_size(const kerf_runner *runner, int dim, int64_t otherwise) {
  for (int i = 0; i < runner->function->arg_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    const kerf_shape *declared = &slot->port->type.shape;
    if (slot->filling == KERF_BY_INPUT && dim < declared->rank &&
        declared->dims[dim] == KERF_DYNAMIC)
      return slot->input.type.shape.dims[dim];
  }
  return dim == 0 ? 1 : otherwise;
}

// Sets `*first_guess` to an argument with a guessed size, if there is one.
static kerf_status guess_with(kerf_runner *runner, int64_t size, int *first_guess) {
  for (int i = runner->function->arg_count - 1; i >= 0; i--) {
    const kerf_slot *slot = &runner->slots[i];
    runner->signature[i] = (kerf_input_type){kerf_slot_is_input(slot), slot->input.type};
    if (!kerf_slot_lacks_input(slot)) continue;
    kerf_type type = slot->port->type;
    if (type.shape.rank == KERF_DYNAMIC)
      return KERF_ERROR_IN(runner->model->path, KERF_INVALID,
                           "the model does not say the rank of '%s', so give its type", slot->name);
    for (int d = 0; d < type.shape.rank; d++) {
      if (type.shape.dims[d] != KERF_DYNAMIC) continue;
      type.shape.dims[d] = guess_size(runner, d, size);
      *first_guess = i;
    }
    KERF_TRY(kerf_shape_verify(&type.shape, slot->port->loc));
    runner->signature[i] = (kerf_input_type){true, type};
  }
  return NULL;
}

static kerf_status try_building(const kerf_runner *runner) {
  kerf_graph *graph;
  KERF_RETURN_GUARDED(scratch, kerf_runner_build(runner, scratch, &graph));
}

kerf_status kerf_guess_signature(kerf_runner *runner) {
  kerf_status refusal = NULL;
  kerf_note_small_inputs(runner);
  for (size_t i = 0; i < KERF_COUNT(guessed_sizes); i++) {
    int guessed = -1;
    kerf_status status = guess_with(runner, guessed_sizes[i], &guessed);
    if (!status && guessed < 0) return NULL;
    if (!status) status = try_building(runner);
    if (!status) {
      kerf_notify(&runner->session->announcer,
                  "the model leaves sizes open, so '%s' is taken as %s; give the inputs to choose",
                  runner->slots[guessed].name, KERF_TYPE_TEXT(&runner->signature[guessed].type));
      kerf_status_free(refusal);
      return NULL;
    }
    refusal = kerf_status_first(refusal, status);
  }
  return refusal;
}

static kerf_status fill_inputs(kerf_runner *runner) {
  for (int i = 0; i < runner->function->arg_count; i++) {
    kerf_slot *slot = &runner->slots[i];
    if (!runner->signature[i].given || slot->input.data || slot->terms.handover.is_sharded)
      continue;
    const kerf_type *type = &runner->signature[i].type;
    slot->input = (kerf_tensor){*type, kerf_arena_alloc(&runner->arena, kerf_type_bytes(type), 1)};
    slot->filling = KERF_BY_INPUT;
    fill(slot, type, &(kerf_box){.shape = type->shape}, slot->input.data);
  }
  return NULL;
}

static bool lacks_inputs(const kerf_runner *runner) {
  for (int i = 0; i < runner->function->arg_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    if (kerf_slot_lacks_input(slot)) return true;
    if (kerf_slot_is_input(slot) && !slot->input.data && !slot->terms.handover.is_sharded)
      return true;
  }
  return false;
}

kerf_status kerf_synthesize_inputs(kerf_runner *runner) {
  if (!lacks_inputs(runner)) return NULL;
  KERF_TRY(kerf_guess_signature(runner));
  KERF_RETURN_GUARDED(scratch, fill_inputs(runner));
}
