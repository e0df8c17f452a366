// Hides all-reduces between hosts behind arithmetic.
//
// Between two attentions a transformer treats each row by itself. So such a run of steps is cut
// into pieces of rows, and ordered so that a piece is sent as soon as it is computed, and is taken
// up again as soon as it is back, while the other pieces are on the wire:
//
//   project, start | wait, normalize, feed forward, start | wait, normalize, next projections
//     0, 1, 2, 3                 0, 1, 2, 3                           0, 1, 2, 3
//
// How a collective is cut depends on nothing but its own op, so all its members cut it alike.
#include "compiler/schedule.h"

enum {
  SMALLEST_CUT_BYTES = 32 << 10,  // Below this a transfer is mostly latency.
  FEWEST_ROWS = 16,               // In a piece; each piece reads all of a matmul's weights again.
  MANY_ROWS = 512,
  ROW_MULTIPLE = 6  // The microkernels' tiles are this high, or twice this.
};

static bool share_a_host(const kerf_target *target, int rank, int other) {
  if (target->world) return kerf_world_same_host(target->world, rank, other);
  return target->hosts[rank] == target->hosts[other];
}

static bool crosses_hosts(const kerf_target *target, const kerf_op *op) {
  const int *devices = op->attrs->collective.devices;
  for (int m = 1; m < op->attrs->collective.member_count; m++)
    if (!share_a_host(target, devices[0] / target->devices_per_rank,
                      devices[m] / target->devices_per_rank))
      return true;
  return false;
}

static int pieces_of(int64_t rows) {
  return rows >= MANY_ROWS ? KERF_MOST_PIECES
                           : (int)kerf_min(KERF_MOST_PIECES / 2, rows / FEWEST_ROWS);
}

static int64_t first_row(int64_t rows, int piece) {
  int pieces = pieces_of(rows);
  if (piece == pieces) return rows;
  return (rows * piece / pieces + ROW_MULTIPLE / 2) / ROW_MULTIPLE * ROW_MULTIPLE;
}

static bool is_exchange(const kerf_step *step) {
  return step->kind == KERF_STEP_START || step->kind == KERF_STEP_WAIT;
}

// The number of rows that the step treats each by itself; 0 if it cannot be cut.
static int64_t rows_of(const kerf_target *target, const kerf_step *step) {
  if (step->kind == KERF_STEP_VPROGRAM)
    return step->vprogram.rows.rank == 1 ? step->vprogram.rows.dims[0] : 0;
  if (step->kind == KERF_STEP_MATMUL)
    return step->matmul.batch.rank == 0 && step->matmul.epilogue.rows.rank == 1 ? step->matmul.m
                                                                                : 0;
  if (!is_exchange(step) || step->op->code != KERF_OP_ALL_REDUCE) return 0;
  const kerf_type *type = &step->op->results[0]->type;
  if (kerf_type_bytes(type) < SMALLEST_CUT_BYTES || !crosses_hosts(target, step->op)) return 0;
  return kerf_shape_count(&type->shape) / type->shape.dims[type->shape.rank - 1];
}

// How one of a step's refs moves from row to row, and how far it reaches within a row, in bytes.
typedef struct row_use {
  int64_t stride, extent;
} row_use;

static row_use row_use_of(const kerf_step *step, int ref, int64_t rows) {
  if (is_exchange(step)) {
    int64_t bytes = (int64_t)kerf_type_bytes(&step->op->results[0]->type) / rows;
    return ref < 2 ? (row_use){bytes, bytes} : (row_use){0, INT64_MAX};
  }
  const kerf_vprogram *program = &step->vprogram;
  if (step->kind == KERF_STEP_MATMUL) {
    const kerf_matmul *matmul = &step->matmul;
    int64_t size = kerf_operand_size(matmul->arithmetic);
    if (ref == 0)
      return (row_use){matmul->a.row_stride * size,
                       ((matmul->k - 1) * matmul->a.column_stride + 1) * size};
    program = &matmul->epilogue;
    ref -= step->refs.count - program->slot_count;
    if (ref < 0) return (row_use){0, INT64_MAX};
  }
  const kerf_vslot *slot = &program->slots[ref];
  int64_t size = (int64_t)kerf_dtype_size(slot->dtype);
  return (row_use){slot->row_strides[0] * size,
                   ((program->columns - 1) * slot->column_stride + 1) * size};
}

// Whether the step touches only its own rows of whatever is written from position `begin` on.
static bool keeps_to_its_rows(const kerf_step *step, int64_t rows, int begin) {
  for (int r = 0; r < step->refs.count; r++) {
    const kerf_ref *ref = &step->refs.at[r];
    if (!ref->buffer || ref->buffer->last_write < begin) continue;
    row_use use = row_use_of(step, r, rows);
    if (ref->offset != 0 || use.stride * rows != (int64_t)ref->buffer->bytes || use.extent <= 0 ||
        use.extent > use.stride)
      return false;
  }
  return true;
}

// Sets `last_write` of each buffer that the step fills to the step's position.
static void note_writes(const kerf_step *step, int position) {
  if (is_exchange(step)) step->refs.at[1].buffer->last_write = position;
  if (step->kind != KERF_STEP_VPROGRAM && step->kind != KERF_STEP_MATMUL) return;
  bool hosted = step->kind == KERF_STEP_MATMUL;
  const kerf_vprogram *program = hosted ? &step->matmul.epilogue : &step->vprogram;
  for (int i = 0; i < program->instruction_count; i++)
    if (program->instructions[i].code == KERF_V_STORE)
      step->refs
          .at[step->refs.count - program->slot_count + (int)program->instructions[i].immediate]
          .buffer->last_write = position;
}

// A start and its wait share each piece's exchange and scratch.
static void cut_exchange(kerf_schedule *schedule, kerf_exchange *whole) {
  if (whole->pieces) return;
  whole->pieces = KERF_NEW(schedule->scratch, kerf_exchange, KERF_MOST_PIECES);
  for (int piece = 0; piece < KERF_MOST_PIECES; piece++) {
    kerf_buffer *scratch = kerf_schedule_add_buffer(schedule, 0, KERF_ACTIVATIONS);
    whole->pieces[piece] = (kerf_exchange){.piece = piece, .scratch = scratch};
  }
}

static kerf_step *piece_of(kerf_schedule *schedule, const kerf_step *whole, int64_t rows,
                           int piece) {
  int64_t first = first_row(rows, piece), count = first_row(rows, piece + 1) - first;
  kerf_step *step = kerf_arena_copy(schedule->scratch, whole, sizeof *step);
  step->refs.at = kerf_arena_copy(schedule->scratch, whole->refs.at,
                                  (size_t)whole->refs.count * sizeof(kerf_ref));
  for (int r = 0; r < step->refs.count; r++)
    step->refs.at[r].offset += first * row_use_of(whole, r, rows).stride;
  if (step->kind == KERF_STEP_VPROGRAM) {
    step->vprogram.rows.dims[0] = count;
  } else if (step->kind == KERF_STEP_MATMUL) {
    step->matmul.m = step->matmul.epilogue.rows.dims[0] = count;
  } else {
    cut_exchange(schedule, whole->exchange);
    step->exchange = &whole->exchange->pieces[piece];
    step->exchange->count = count * (kerf_shape_count(&step->op->results[0]->type.shape) / rows);
    step->refs.at[2].buffer = step->exchange->scratch;
  }
  return step;
}

// Appends a run of steps. A stretch ends after each start and before each wait.
static void append_run(kerf_schedule *schedule, kerf_step *const *run, int length, int64_t rows) {
  bool exchanges = false;
  for (int i = 0; i < length; i++) exchanges |= is_exchange(run[i]);
  if (!exchanges || pieces_of(rows) < 2) {
    for (int i = 0; i < length; i++) KERF_PUSH(schedule->scratch, schedule->steps, run[i]);
    return;
  }
  for (int begin = 0, end = 0; begin < length; begin = end) {
    do end++;
    while (end < length && run[end]->kind != KERF_STEP_WAIT &&
           run[end - 1]->kind != KERF_STEP_START);
    for (int piece = 0; piece < pieces_of(rows); piece++) {
      for (int i = begin; i < end; i++) {
        kerf_step *step = piece_of(schedule, run[i], rows, piece);
        KERF_PUSH(schedule->scratch, schedule->steps, step);
      }
    }
  }
}

void kerf_overlap(kerf_schedule *schedule, const kerf_target *target, bool interleave) {
  kerf_steps whole = schedule->steps;
  schedule->steps = (kerf_steps){0};
  int begin = 0;
  int64_t run_rows = 0;
  for (int i = 0; i < whole.count; i++) {
    const kerf_step *step = whole.at[i];
    int64_t rows = rows_of(target, step);
    if (!interleave || !rows || rows != run_rows || !keeps_to_its_rows(step, rows, begin + 1)) {
      append_run(schedule, whole.at + begin, i - begin, run_rows);
      begin = i;
      run_rows = rows;
    }
    note_writes(step, i + 1);
  }
  if (whole.count) append_run(schedule, whole.at + begin, whole.count - begin, run_rows);
}
