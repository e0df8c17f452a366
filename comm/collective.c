// Planning and starting a collective.
#include <string.h>

#include "base/limits.h"
#include "comm/link.h"
#include "comm/wait.h"

typedef struct kind_info {
  const char *name;
  bool reduces, has_parts;
} kind_info;

static const kind_info kinds[] = {
    [KERF_ALL_REDUCE] = {"all_reduce", .reduces = true},
    [KERF_REDUCE_SCATTER] = {"reduce_scatter", .reduces = true, .has_parts = true},
    [KERF_ALL_GATHER] = {"all_gather", .has_parts = true},
    [KERF_BROADCAST] = {"broadcast"},
    [KERF_ALL_TO_ALL] = {"all_to_all", .has_parts = true}};

static bool counts_are_valid(const int64_t *counts, int length) {
  for (int i = 0; counts && i < length; i++)
    if (counts[i] < 0 || counts[i] > KERF_MAX_ELEMENTS) return false;
  return counts != NULL;
}

// What is wrong with the spec, or NULL.
static const char *fault_of(const kerf_world *world, const kerf_collective_spec *spec) {
  if ((size_t)spec->kind >= KERF_COUNT(kinds)) return "its kind is unknown";
  int members = spec->member_count;
  if (members > KERF_MAX_DEVICES) return "it has too many members";
  if (spec->self < 0 || spec->self >= members) return "it is planned for one who is no member";
  if (spec->channel < 0) return "its channel is negative";
  for (int member = 0; member < members; member++)
    if (spec->ranks[member] < 0 || spec->ranks[member] >= world->size)
      return "a member's rank is not in the world";
  if (spec->ranks[spec->self] != world->rank) return "it is planned for a member on another rank";
  if (spec->element_size == 0 || spec->element_size > KERF_ALIGNMENT)
    return "its element size is out of range";
  if (kinds[spec->kind].reduces && !spec->reducer.reduce) return "it has no reducer";
  if (kinds[spec->kind].has_parts ? !counts_are_valid(spec->counts, members)
                                  : !counts_are_valid(&spec->count, 1))
    return "a count is out of range";
  if (spec->kind != KERF_ALL_TO_ALL) return NULL;
  if (!counts_are_valid(spec->receive_counts, members)) return "a count is out of range";
  if (spec->counts[spec->self] != spec->receive_counts[spec->self])
    return "a member receives from itself another count than it sends";
  return NULL;
}

kerf_collective *kerf_collective_make(kerf_world *world, const kerf_collective_spec *spec,
                                      kerf_arena *arena, kerf_arena *scratch) {
  kerf_collective_spec plain = *spec;
  if (!kinds[spec->kind].has_parts) plain.counts = NULL;
  kerf_comm_schedule schedule = kerf_schedule_make(&plain, world->hosts, world->size, scratch);
  kerf_collective *collective = KERF_NEW(arena, kerf_collective, 1);
  *collective = (kerf_collective){
      .world = world,
      .name = kinds[spec->kind].name,
      .where = spec->where ? kerf_arena_string(arena, spec->where, strlen(spec->where)) : NULL,
      .channel = spec->channel,
      .device = spec->devices[spec->self],
      .element_size = spec->element_size,
      .scratch_bytes = schedule.scratch_bytes,
      .works_in_place = schedule.works_in_place,
      .reducer = spec->reducer,
      .steps = KERF_NEW(arena, kerf_comm_step, schedule.steps.count),
      .step_count = schedule.steps.count,
      .inputs = KERF_NEW(arena, const void *, spec->member_count)};
  for (int i = 0; i < schedule.steps.count; i++) {
    const kerf_step_plan *plan = &schedule.steps.at[i];
    int rank = spec->ranks[plan->peer];
    collective->steps[i] =
        (kerf_comm_step){.plan = *plan,
                         .device = spec->devices[plan->peer],
                         .rank = rank,
                         .link = rank == world->rank ? NULL : &world->links[rank]};
  }
  return collective;
}

static kerf_status plan(kerf_world *world, const kerf_collective_spec *spec, kerf_arena *arena,
                        kerf_arena *scratch, kerf_collective **out) {
  const char *fault = fault_of(world, spec);
  if (fault) return KERF_ERROR(KERF_INVALID, "cannot plan a collective: %s", fault);
  *out = kerf_collective_make(world, spec, arena, scratch);
  return NULL;
}

kerf_status kerf_collective_plan(kerf_world *world, const kerf_collective_spec *spec,
                                 kerf_arena *arena, kerf_collective **out) {
  KERF_RETURN_GUARDED(scratch, plan(world, spec, arena, scratch, out));
}

kerf_collective_preview kerf_preview_collective(kerf_arena *arena, const kerf_collective_spec *spec,
                                                const int *hosts, int rank_count) {
  kerf_collective_spec plain = *spec;
  if (!kinds[spec->kind].has_parts) plain.counts = NULL;
  kerf_comm_schedule schedule = kerf_schedule_make(&plain, hosts, rank_count, arena);
  kerf_collective_preview preview = {.scratch_bytes = schedule.scratch_bytes};
  for (int i = 0; i < schedule.steps.count; i++) {
    const kerf_step_plan *step = &schedule.steps.at[i];
    int rank = spec->ranks[step->peer];
    bool is_sent = step->kind == KERF_COMM_SEND;
    if (rank != spec->ranks[spec->self])
      KERF_PUSH(arena, preview.messages,
                (kerf_message_preview){rank, step->bytes, is_sent, is_sent && step->after >= 0});
  }
  return preview;
}

size_t kerf_collective_scratch_bytes(const kerf_collective *collective) {
  return collective->scratch_bytes;
}

bool kerf_collective_works_in_place(const kerf_collective *collective) {
  return collective->works_in_place;
}

void kerf_collective_set_relay(kerf_collective *collective, kerf_relay relay) {
  collective->relay = relay;
}

bool kerf_collective_done(const kerf_collective *collective) { return !collective->started; }

// Joins a step to its other end on this rank, if that has started. If not, that end will do it.
static void pair_up(kerf_collective *collective, kerf_comm_step *step) {
  kerf_world *world = collective->world;
  kerf_message_id address = kerf_step_address(collective, step);
  kerf_comm_step *other = step->plan.kind == KERF_COMM_SEND ? kerf_find_receiver(world, address)
                                                            : kerf_find_sender(world, address);
  if (!other || !kerf_step_matches(world, step, other->plan.bytes)) return;
  step->partner = other;
  other->partner = step;
  step->granted = other->granted = true;
}

static void open_step(kerf_collective *collective, kerf_comm_step *step, void *const *buffers) {
  const kerf_step_plan *plan = &step->plan;
  unsigned char *buffer = buffers[plan->place.buffer];
  step->data = buffer ? buffer + plan->place.offset : NULL;
  step->done = 0;
  step->partner = NULL;
  step->granted = false;
  step->filled = collective->relay.advance && kerf_step_reads_send(step) ? 0 : plan->bytes;
  if (plan->kind == KERF_COMM_SEND || plan->kind == KERF_COMM_OPERAND)
    step->ready = plan->after < 0 ? &step->filled : &collective->steps[plan->after].done;

  if (step->link)
    kerf_link_open(collective, step);
  else if (step->device != collective->device)
    pair_up(collective, step);
  else if (plan->kind == KERF_COMM_OPERAND && plan->after < 0)
    step->done = step->filled;
}

kerf_status kerf_collective_start(kerf_collective *collective, const void *send, void *receive,
                                  void *scratch) {
  kerf_world *world = collective->world;
  if (world->failure) return kerf_world_failure_in(world, collective);
  kerf_collective **end = &world->started;
  for (; *end; end = &(*end)->next)
    if ((*end)->channel == collective->channel && (*end)->device == collective->device)
      return KERF_ERROR(KERF_INVALID, "device %d already has a collective in flight on channel %d",
                        collective->device, collective->channel);
  if (collective->step_count == 0) return NULL;

  collective->send = send;
  collective->started = true;
  collective->filled = 0;
  collective->first_open = 0;
  collective->next = NULL;
  void *buffers[KERF_BUFFER_COUNT] = {[KERF_BUFFER_SEND] = (void *)send,
                                      [KERF_BUFFER_RECEIVE] = receive,
                                      [KERF_BUFFER_SCRATCH] = scratch};
  for (int i = 0; i < collective->step_count; i++)
    open_step(collective, &collective->steps[i], buffers);
  if (!world->failure) {
    *end = collective;
    kerf_world_progress(world);
  }
  return world->failure ? kerf_world_failure_in(world, collective) : NULL;
}
