// Advancing the steps of started collectives. Members on one rank read each other's buffers.
#include <string.h>

#include "base/memory.h"
#include "comm/link.h"

// The most that a step copies or reduces in one turn, so that the next step finds it in the cache.
enum { TURN_BYTES = 65536 };
enum { PIECE_BYTES = 4096 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static size_t turn_end(const kerf_collective *collective, const kerf_comm_step *step) {
  return smaller(step->plan.bytes, step->done + TURN_BYTES - TURN_BYTES % collective->element_size);
}

static bool copy_turn(const kerf_collective *collective, kerf_comm_step *step,
                      const unsigned char *from, size_t ready) {
  size_t end = smaller(turn_end(collective, step), ready);
  if (end == step->done) return false;
  if (from != step->data) memcpy(step->data + step->done, from + step->done, end - step->done);
  step->done = end;
  return true;
}

static bool receive_from_partner(const kerf_collective *collective, kerf_comm_step *step) {
  kerf_comm_step *sender = step->partner;
  if (!sender || !copy_turn(collective, step, sender->data, *sender->ready)) return false;
  sender->done = step->done;
  return true;
}

// Where an operand's bytes from `at` on lie. Lowers `*end` to where that run stops.
static const void *operand_at(const kerf_comm_step *operand, size_t at, size_t *end) {
  const kerf_comm_step *sender = operand->partner;
  bool in_packet = operand->held && at >= operand->held_from;
  size_t stop = operand->held && !in_packet ? operand->held_from : operand->done;
  *end = smaller(*end, sender ? *sender->ready : stop);
  if (*end <= at) return NULL;
  if (in_packet) return operand->held + (at - operand->held_from);
  return (sender ? sender->data : operand->data) + at;
}

// Reduces each group of `inputs`, and those results in turn, a piece at a time.
static void reduce_groups(const kerf_collective *collective, const kerf_comm_step *operands,
                          int count, unsigned char *out, size_t bytes) {
  _Alignas(KERF_ALIGNMENT) unsigned char total[PIECE_BYTES], partial[PIECE_BYTES];
  const kerf_reducer *reducer = &collective->reducer;
  const void **inputs = collective->inputs;
  for (size_t done = 0, piece; done < bytes; done += piece) {
    piece = smaller(bytes - done, PIECE_BYTES - PIECE_BYTES % collective->element_size);
    size_t elements = piece / collective->element_size;
    const void *sum = NULL;
    for (int first = 0, end = 1; first < count; first = end++) {
      while (end < count && operands[end].plan.joins_previous) end++;
      const void *group = end - first == 1 ? inputs[first] : sum ? partial : total;
      if (end - first > 1)
        reducer->reduce(reducer->context, sum ? partial : total, inputs + first, end - first,
                        elements);
      if (sum)
        reducer->reduce(reducer->context, end == count ? out + done : total,
                        (const void *[]){sum, group}, 2, elements);
      sum = sum ? total : group;
    }
    for (int i = 0; i < count; i++) inputs[i] = (const char *)inputs[i] + piece;
  }
}

static bool reduce_turn(kerf_collective *collective, kerf_comm_step *step) {
  int count = step->plan.operand_count;
  kerf_comm_step *operands = step - count;
  size_t at = step->done, end = turn_end(collective, step);
  bool has_groups = false;
  for (int i = 0; i < count; i++) {
    collective->inputs[i] = operand_at(&operands[i], at, &end);
    has_groups |= operands[i].plan.joins_previous;
    if (end <= at) return false;
  }
  if (has_groups)
    reduce_groups(collective, operands, count, step->data + at, end - at);
  else
    collective->reducer.reduce(collective->reducer.context, step->data + at, collective->inputs,
                               count, (end - at) / collective->element_size);
  step->done = end;
  for (int i = 0; i < count; i++) {
    kerf_comm_step *operand = &operands[i];
    if (operand->partner) operand->done = operand->partner->done = end;
    if (operand->held && operand->done == end) kerf_link_let_go(operand->link);
  }
  return true;
}

// An operand with no room to wait in is one of two, and the member's own must be coming first.
static bool may_ask_for(const kerf_comm_step *operand) {
  if (operand->granted || operand->plan.place.buffer != KERF_BUFFER_NONE) return true;
  const kerf_comm_step *own = operand[1].plan.kind == KERF_COMM_OPERAND ? operand + 1 : operand - 1;
  return own->filled > 0;
}

static bool catch_up(kerf_comm_step *step, size_t done) {
  bool moves = step->done < done;
  step->done = done;
  return moves;
}

static bool take_turn(kerf_collective *collective, kerf_comm_step *step) {
  if (step->done == step->plan.bytes) return false;
  switch (step->plan.kind) {
    case KERF_COMM_SEND: return step->link && kerf_link_send(collective, step);
    case KERF_COMM_RECEIVE:
      return step->link ? kerf_link_grant(collective, step)
                        : receive_from_partner(collective, step);
    case KERF_COMM_OPERAND:
      if (step->plan.after >= 0) return catch_up(step, *step->ready);
      return step->link && may_ask_for(step) && kerf_link_grant(collective, step);
    case KERF_COMM_REDUCE: return reduce_turn(collective, step);
    case KERF_COMM_JOIN:
      return step == &collective->steps[collective->first_open] && catch_up(step, step->plan.bytes);
    case KERF_COMM_COPY:
      return copy_turn(collective, step, collective->send + step->plan.copy_offset, step->filled);
  }
  return false;
}

// A send is not complete until it has left, since the caller may never make progress again.
bool kerf_step_is_complete(kerf_comm_step *step) {
  if (step->done < step->plan.bytes) return false;
  return step->plan.kind != KERF_COMM_SEND || !step->link ||
         kerf_link_departed(step->link) >= step->last_packet;
}

bool kerf_step_reads_send(const kerf_comm_step *step) {
  return step->plan.kind == KERF_COMM_COPY || step->plan.place.buffer == KERF_BUFFER_SEND;
}

static size_t received_bytes(const kerf_collective *collective) {
  size_t received = SIZE_MAX;
  for (int i = collective->first_open; i < collective->step_count; i++) {
    const kerf_comm_step *step = &collective->steps[i];
    bool writes =
        step->plan.place.buffer == KERF_BUFFER_RECEIVE && step->plan.kind != KERF_COMM_SEND;
    if (writes && step->done < step->plan.bytes)
      received = smaller(received, step->plan.place.offset + step->done);
  }
  return received;
}

// Returns whether more of the send buffer is there.
static bool advance_relay(kerf_collective *collective, bool *is_done) {
  size_t before = collective->filled;
  kerf_status failure = collective->relay.advance(
      collective->relay.context, received_bytes(collective), &collective->filled, is_done);
  kerf_world_fail(collective->world, failure);
  if (failure || collective->filled == before) return false;
  for (int i = collective->first_open; i < collective->step_count; i++) {
    kerf_comm_step *step = &collective->steps[i];
    if (!kerf_step_reads_send(step)) continue;
    size_t from =
        step->plan.kind == KERF_COMM_COPY ? step->plan.copy_offset : step->plan.place.offset;
    step->filled =
        smaller(collective->filled - smaller(from, collective->filled), step->plan.bytes);
    if (step->plan.kind == KERF_COMM_OPERAND) step->done = step->filled;
  }
  return true;
}

static bool advance_collective(kerf_collective *collective) {
  bool is_relayed = true;
  bool moved = collective->relay.advance && advance_relay(collective, &is_relayed);
  if (collective->world->failure) return false;
  for (int i = collective->first_open; i < collective->step_count; i++)
    moved |= take_turn(collective, &collective->steps[i]);
  while (collective->first_open < collective->step_count &&
         kerf_step_is_complete(&collective->steps[collective->first_open])) {
    collective->first_open++;
    moved = true;
  }
  collective->started = collective->first_open < collective->step_count || !is_relayed;
  return moved || !collective->started;
}

static void take_failure(kerf_world *world, kerf_transport *transport) {
  if (!transport || !transport->failure) return;
  if (world->bears_losses && transport->failed_peer >= 0) {
    kerf_watch_lose(world->watch, transport->failed_peer);
    kerf_status_free(transport->failure);
    transport->failure = NULL;
    return;
  }
  kerf_status cause = kerf_status_copy(transport->failure);
  if (transport->failed_peer >= 0)
    cause = kerf_status_while(cause, "talking to %s, which may have died",
                              KERF_RANK_TEXT(world, transport->failed_peer));
  kerf_world_poison(world, cause);
}

bool kerf_world_advance(kerf_world *world, bool patient) {
  bool moved = false;
  for (int rank = 0; rank < world->size && !world->failure; rank++)
    moved |= kerf_link_receive(world, &world->links[rank], patient);
  for (kerf_collective **at = &world->started; *at;) {
    moved |= advance_collective(*at);
    if (world->failure) break;
    if ((*at)->started)
      at = &(*at)->next;
    else
      *at = (*at)->next;
  }
  take_failure(world, world->far);
  return moved && !world->failure;
}

void kerf_world_progress(kerf_world *world) {
  if (world->watch && !world->beats_by_itself) kerf_watch_tick(world->watch);
  while (world->started && kerf_world_advance(world, false)) continue;
}
