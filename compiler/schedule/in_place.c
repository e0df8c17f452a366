// Removes a copy of a whole activation, by moving that activation to where it was copied to. Also
// removes a copy that nothing reads.
#include <string.h>

#include "base/map.h"
#include "compiler/schedule/steps.h"
#include "graph/passes/analysis.h"

// What is known of a buffer. Positions count from 1.
typedef struct use {
  int first, last;
  int so_far;                 // The last before the step in hand.
  bool is_bucket, has_guest;  // A guest was moved into it.
  bool is_exchanged;
  kerf_ref moved_to;
} use;

typedef struct mover {
  kerf_schedule *schedule;
  kerf_map uses;
  bool *is_removed;                 // By position.
  int last_control, final_control;  // The position of the last label or branch: so far, and of all.
} mover;

static use *use_of(mover *m, kerf_buffer *buffer) {
  use *found = kerf_map_get(&m->uses, &buffer, sizeof(kerf_buffer *));
  if (found) return found;
  kerf_arena *arena = m->schedule->scratch;
  found = KERF_NEW(arena, use, 1);
  kerf_map_put(&m->uses, arena, kerf_arena_copy(arena, &buffer, sizeof(kerf_buffer *)),
               sizeof(kerf_buffer *), found);
  return found;
}

// Whether the step copies all of its source, in order, to one run of its destination.
static bool is_plain_copy(const kerf_step *step) {
  if (step->kind != KERF_STEP_COPY || step->dynamic) return false;
  const kerf_copy *copy = &step->copy;
  int64_t dense[KERF_MAX_RANK];
  kerf_shape_strides(&copy->shape, dense);
  for (int d = 0; d < copy->shape.rank; d++)
    if (copy->shape.dims[d] > 1 &&
        (copy->from_strides[d] != dense[d] || copy->to_strides[d] != dense[d]))
      return false;
  const kerf_ref *from = &step->refs.at[0];
  return from->offset == 0 &&
         from->buffer->bytes == (size_t)kerf_shape_count(&copy->shape) * copy->element_size;
}

static bool is_same_walk(const kerf_vprogram *program, const kerf_vslot *a, const kerf_vslot *b) {
  return a->dtype == b->dtype && a->column_stride == b->column_stride &&
         (a->column_stride != 0 || program->columns == 1) &&
         memcmp(a->row_strides, b->row_strides, program->rows.rank * sizeof(int64_t)) == 0;
}

static bool reads_slot(const kerf_vprogram *program, int index, int slot) {
  const kerf_vinstruction *user = &program->instructions[index];
  for (int i = 0; i < kerf_voperand_count(user->code); i++) {
    const kerf_vinstruction *operand = &program->instructions[kerf_voperand(user, i)];
    if (operand->code == KERF_V_LOAD && (int)operand->immediate == slot) return true;
  }
  return false;
}

// The terms on which kernels/vprogram.h lets a store share the memory of a load.
static bool may_share(const kerf_vprogram *program, const kerf_vinstruction *store, int slot) {
  if (program->slots[slot].index_stride ||
      !is_same_walk(program, &program->slots[store->immediate], &program->slots[slot]))
    return false;
  for (int i = 0; i < program->instruction_count; i++)
    if (program->instructions[i].code == KERF_V_REDUCE ||
        (i > store->a && reads_slot(program, i, slot)))
      return false;
  return true;
}

// Whether the step, which reads `old` and writes `next`, still works if they are one.
static bool updates_in_place(kerf_step *step, const kerf_buffer *old, const kerf_buffer *next) {
  kerf_vprogram *program = kerf_step_program(step);
  const kerf_vinstruction *store = NULL;
  for (int r = 0; r < step->refs.count; r++)
    if (step->refs.at[r].buffer == next && step->refs.at[r].offset == 0)
      store = kerf_store_to(step, r);
  if (!program || !store) return false;
  for (int r = 0, slot = program->slot_count - step->refs.count; r < step->refs.count; r++, slot++)
    if (step->refs.at[r].buffer == old &&
        (slot < 0 || step->refs.at[r].offset != 0 || !may_share(program, store, slot)))
      return false;
  program->in_place = true;
  return true;
}

// Whether `next` can be made over the state `old`, of which nothing may be needed after that.
static bool replaces(mover *m, kerf_buffer *old, kerf_buffer *next) {
  int last_read = use_of(m, old)->so_far, first_write = use_of(m, next)->first;
  if (last_read != first_write) return last_read < first_write;
  kerf_step *step = m->schedule->steps.at[first_write - 1];
  // An update of a few rows starts with a copy of all the others.
  bool is_copy =
      is_plain_copy(step) && step->refs.at[0].buffer == old && step->refs.at[1].offset == 0;
  m->is_removed[first_write] = is_copy;
  return is_copy || updates_in_place(step, old, next);
}

static bool may_move(mover *m, const kerf_step *copy) {
  kerf_buffer *from = copy->refs.at[0].buffer, *to = copy->refs.at[1].buffer;
  const use *source = use_of(m, from), *target = use_of(m, to);
  if (from->allocation != KERF_ACTIVATIONS || source->moved_to.buffer || source->is_bucket ||
      source->has_guest)
    return false;
  // What a collective receives may yet take over the memory that it sends.
  bool is_local = source->last == copy->position && source->first > m->last_control &&
                  m->schedule->steps.at[source->first - 1]->kind != KERF_STEP_START;
  if (to->allocation == KERF_ACTIVATIONS && target->is_bucket) return is_local;
  if (to->allocation == KERF_ACTIVATIONS)  // The state of a loop, or the result of a branch.
    return is_local && to->bytes == from->bytes && copy->position < m->final_control &&
           !source->is_exchanged && !target->is_exchanged && replaces(m, to, from);
  return to->bytes == from->bytes && target->last == copy->position &&
         copy->position > m->final_control && replaces(m, to, from);
}

static void survey(mover *m) {
  for (int i = 0; i < m->schedule->steps.count; i++) {
    kerf_step *step = m->schedule->steps.at[i];
    step->position = i + 1;
    if (kerf_is_control(step)) m->final_control = step->position;
    for (int r = 0; r < step->refs.count; r++) {
      if (!step->refs.at[r].buffer) continue;
      use *u = use_of(m, step->refs.at[r].buffer);
      if (!u->first) u->first = step->position;
      u->last = step->position;
      u->is_exchanged |= step->kind == KERF_STEP_START;
    }
    if (step->kind != KERF_STEP_START || step->op->code != KERF_OP_ALL_REDUCE) continue;
    const kerf_value *sent = step->op->operands[0];
    if (kerf_made_by(sent, KERF_OP_CONCATENATE) && sent->type.shape.rank == 1 &&
        step->refs.at[0].buffer)
      use_of(m, step->refs.at[0].buffer)->is_bucket = true;
  }
}

// A product that takes its weights from a packed stack leaves such a copy behind.
static bool is_unread_copy(mover *m, const kerf_step *step) {
  if (step->kind != KERF_STEP_COPY || step->refs.at[1].buffer->allocation != KERF_ACTIVATIONS)
    return false;
  const use *target = use_of(m, step->refs.at[1].buffer);
  return target->first == target->last && !target->has_guest;
}

static void find_moves(mover *m) {
  for (int i = 0; i < m->schedule->steps.count; i++) {
    const kerf_step *step = m->schedule->steps.at[i];
    if (kerf_is_control(step)) m->last_control = i + 1;
    if (is_plain_copy(step) && may_move(m, step)) {
      use_of(m, step->refs.at[0].buffer)->moved_to = step->refs.at[1];
      use_of(m, step->refs.at[1].buffer)->has_guest = true;
      m->is_removed[step->position] = true;
    }
    m->is_removed[step->position] |= is_unread_copy(m, step);
    for (int r = 0; r < step->refs.count; r++)
      if (step->refs.at[r].buffer) use_of(m, step->refs.at[r].buffer)->so_far = step->position;
  }
}

void kerf_compute_in_place(kerf_schedule *schedule) {
  mover m = {schedule, .is_removed = KERF_NEW(schedule->scratch, bool, schedule->steps.count + 1)};
  survey(&m);
  find_moves(&m);
  int kept = 0;
  for (int i = 0; i < schedule->steps.count; i++) {
    kerf_step *step = schedule->steps.at[i];
    if (m.is_removed[i + 1]) continue;
    // A wait shares its refs with its start, but no buffer moves twice.
    for (kerf_ref *ref = step->refs.at; ref < step->refs.at + step->refs.count; ref++) {
      kerf_ref to = ref->buffer ? use_of(&m, ref->buffer)->moved_to : (kerf_ref){0};
      if (to.buffer) *ref = (kerf_ref){to.buffer, to.offset + ref->offset};
    }
    schedule->steps.at[kept++] = step;
  }
  schedule->steps.count = kept;
}
