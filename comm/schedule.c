// Data is cut into parts, and each part has an owner. It is reduced on the way to its owner and
// spread from there, along the members' tree, so that it crosses to a host only once.
#include "comm/schedule.h"

#include "base/memory.h"
#include "base/shape.h"
#include "comm/tree.h"

enum {
  // Up to these, an all-reduce is one exchange of whole buffers: one hop in place of two.
  EXCHANGE_MEMBERS = 8,
  EXCHANGE_BYTES = 32768,  // That one member sends.
  MIN_PART_BYTES = 4096,   // Below this a message costs more than its bytes do.
  // From here on two members on one host reduce by parts, in place. On Zen 3 that took 2 MB from
  // 143 to 125 us, and 16 MB from 2.7 to 1.5 ms.
  IN_PLACE_BYTES = 512 << 10,
  SMALL_GATHER_BYTES = 512,  // From each member, on average.
  NO_STEP = -1
};

typedef struct planner {
  const kerf_collective_spec *spec;
  kerf_arena *arena;
  kerf_member_tree tree;
  kerf_comm_schedule schedule;
} planner;

typedef struct part {
  int owner;
  size_t offset, bytes;
} part;

static kerf_place in_send(size_t offset) { return (kerf_place){KERF_BUFFER_SEND, offset}; }
static kerf_place in_receive(size_t offset) { return (kerf_place){KERF_BUFFER_RECEIVE, offset}; }

static kerf_place in_scratch(planner *plan, size_t bytes) {
  kerf_place place = {KERF_BUFFER_SCRATCH, plan->schedule.scratch_bytes};
  plan->schedule.scratch_bytes += kerf_align_up(bytes, KERF_ALIGNMENT);
  return place;
}

static size_t bytes_of(const planner *plan, int64_t count) {
  return (size_t)count * plan->spec->element_size;
}

static int add(planner *plan, kerf_step_plan step) {
  if (step.bytes == 0) return NO_STEP;
  KERF_PUSH(plan->arena, plan->schedule.steps, step);
  return plan->schedule.steps.count - 1;
}

static void add_send(planner *plan, int to, int tag, kerf_place from, size_t bytes, int after) {
  add(plan, (kerf_step_plan){KERF_COMM_SEND, from, bytes, to, tag, .after = after});
}

static int add_receive(planner *plan, int from, int tag, kerf_place to, size_t bytes) {
  return add(plan, (kerf_step_plan){KERF_COMM_RECEIVE, to, bytes, from, tag});
}

static void add_copy(planner *plan, size_t from, size_t to, size_t bytes) {
  add(plan, (kerf_step_plan){KERF_COMM_COPY, in_receive(to), bytes, plan->spec->self,
                             .copy_offset = from});
}

// Bytes of this member's, and the step that writes them.
typedef struct source {
  kerf_place place;
  int after;
} source;

static void add_operand(planner *plan, int member, int tag, size_t bytes, source own) {
  if (member != plan->spec->self) own = (source){.after = NO_STEP};
  add(plan, (kerf_step_plan){KERF_COMM_OPERAND, own.place, bytes, member, tag, own.after});
}

static int host_of(const planner *plan, const kerf_step_plan *step) {
  return plan->tree.places[step->peer].host;
}

// A half-width float must be rounded only once, so it gets no partial sums.
static bool reduces_by_host(const planner *plan) { return plan->spec->element_size != 2; }

// Puts the operands from step `first` on in the order of their hosts, and groups them by host.
// They are then summed as the tree would, so an element's bits do not depend on the size.
static void group_by_host(planner *plan, int first) {
  kerf_step_plan *operands = plan->schedule.steps.at + first;
  int count = plan->schedule.steps.count - first;
  for (int i = 1; i < count; i++)
    for (int k = i; k > 0 && host_of(plan, &operands[k]) < host_of(plan, &operands[k - 1]); k--) {
      kerf_step_plan earlier = operands[k - 1];
      operands[k - 1] = operands[k];
      operands[k] = earlier;
    }
  if (count == 0 || host_of(plan, operands) == host_of(plan, &operands[count - 1])) return;
  for (int i = 1; i < count; i++)
    operands[i].joins_previous = host_of(plan, &operands[i]) == host_of(plan, &operands[i - 1]);
}

// Reduces the operands from step `first` on. One from another rank may come before the reduction
// can use it, and needs room; but not if it is the only one, waits to be asked for, and the
// member's own is not itself a sum.
static int add_reduce(planner *plan, int first, kerf_place to, size_t bytes) {
  const kerf_collective_spec *spec = plan->spec;
  int count = plan->schedule.steps.count - first;
  bool may_wait = count > 2 || bytes <= KERF_EAGER_BYTES;
  for (int i = first; i < first + count; i++) may_wait |= plan->schedule.steps.at[i].after >= 0;
  for (int i = first; i < first + count && may_wait; i++) {
    kerf_step_plan *operand = &plan->schedule.steps.at[i];
    if (spec->ranks[operand->peer] != spec->ranks[spec->self])
      operand->place = in_scratch(plan, bytes);
  }
  return add(plan,
             (kerf_step_plan){KERF_COMM_REDUCE, to, bytes, spec->self, .operand_count = count});
}

// Members that send to all others begin with different ones.
static int member_after(const planner *plan, int distance) {
  return (plan->spec->self + distance) % plan->spec->member_count;
}

static int reduce_at_once(planner *plan, part of, kerf_place to) {
  int first = plan->schedule.steps.count, tag = 2 * of.owner;
  if (plan->spec->self != of.owner) {
    add_send(plan, of.owner, tag, in_send(of.offset), of.bytes, NO_STEP);
    return NO_STEP;
  }
  for (int member = 0; member < plan->spec->member_count; member++)
    add_operand(plan, member, tag, of.bytes, (source){in_send(of.offset), NO_STEP});
  return add_reduce(plan, first, to, of.bytes);
}

// Leaves the reduced part at the owner's `to`. Returns the owner's step that writes it.
static int reduce_to_owner(planner *plan, part of, kerf_place to) {
  if (!reduces_by_host(plan)) return reduce_at_once(plan, of, to);
  int self = plan->spec->self, tag = 2 * of.owner;
  kerf_tree_group groups[KERF_DEEPEST_TREE];
  source sum = {in_send(of.offset), NO_STEP};
  for (int depth = kerf_groups_around(&plan->tree, self, of.owner, groups); depth-- > 0;) {
    const kerf_tree_group *group = &groups[depth];
    if (group->relay != self) {
      add_send(plan, group->relay, tag, sum.place, of.bytes, sum.after);
      return NO_STEP;
    }
    int first = plan->schedule.steps.count;
    for (int i = 0; i < group->count; i++) add_operand(plan, group->relays[i], tag, of.bytes, sum);
    sum.place = depth == 0 ? to : in_scratch(plan, of.bytes);
    sum.after = add_reduce(plan, first, sum.place, of.bytes);
  }
  return sum.after;
}

// Brings the part from the owner's `from`, which step `after` writes, to the other members.
static void spread_from_owner(planner *plan, part of, kerf_place from, int after) {
  int self = plan->spec->self, tag = 2 * of.owner + 1;
  kerf_tree_group groups[KERF_DEEPEST_TREE];
  int count = kerf_groups_around(&plan->tree, self, of.owner, groups);
  for (const kerf_tree_group *group = groups; group < groups + count; group++) {
    if (group->relay == self) {
      for (int i = 1; i < group->count; i++)
        add_send(plan, group->relays[(group->own + i) % group->count], tag, from, of.bytes, after);
    } else if (group->relays[group->own] == self) {
      from = in_receive(of.offset);
      after = add_receive(plan, group->relay, tag, from, of.bytes);
    }
  }
}

static void plan_exchange(planner *plan, size_t bytes) {
  int members = plan->spec->member_count;
  for (int distance = 1; distance < members; distance++)
    add_send(plan, member_after(plan, distance), 0, in_send(0), bytes, NO_STEP);
  int first = plan->schedule.steps.count;
  for (int member = 0; member < members; member++)
    add_operand(plan, member, 0, bytes, (source){in_send(0), NO_STEP});
  if (reduces_by_host(plan)) group_by_host(plan, first);
  add_reduce(plan, first, in_receive(0), bytes);
}

static void plan_all_reduce(planner *plan) {
  int64_t count = plan->spec->count, members = plan->spec->member_count;
  size_t bytes = bytes_of(plan, count);
  // Two members send no more in an exchange than in any other way. But on one host a large one is
  // bound by the caches, and it needs a second buffer.
  bool is_near = plan->tree.host_count == 1;
  if ((members == 2 && (!is_near || bytes < IN_PLACE_BYTES)) ||
      (members <= EXCHANGE_MEMBERS && bytes <= EXCHANGE_BYTES / (size_t)(members - 1))) {
    plan_exchange(plan, bytes);
    return;
  }
  // A byte of the result comes back only after the member's own byte there has been read.
  plan->schedule.works_in_place = true;
  int64_t parts = kerf_max(1, kerf_min(members, (int64_t)(bytes / MIN_PART_BYTES)));
  size_t offset = 0;
  for (int owner = 0; owner < parts; owner++) {
    part of = {owner, offset, bytes_of(plan, count / parts + (owner < count % parts))};
    kerf_place reduced = in_receive(offset);
    spread_from_owner(plan, of, reduced, reduce_to_owner(plan, of, reduced));
    offset += of.bytes;
  }
}

static void plan_reduce_scatter(planner *plan) {
  size_t offset = 0;
  for (int owner = 0; owner < plan->spec->member_count; owner++) {
    part of = {owner, offset, bytes_of(plan, plan->spec->counts[owner])};
    reduce_to_owner(plan, of, in_receive(0));
    offset += of.bytes;
  }
}

// Runs of parts go up a binomial tree to member 0, and the whole comes back down: two messages for
// each member, where part by part there would be one for each pair.
static void gather_and_spread(planner *plan, const size_t *offsets) {
  int self = plan->spec->self, members = plan->spec->member_count;
  int reach = self ? self & -self : members, end = (int)kerf_min(self + reach, members);
  for (int step = 1; self + step < end; step *= 2) {
    size_t from = offsets[self + step], to = offsets[kerf_min(self + 2 * step, end)];
    add_receive(plan, self + step, 0, in_receive(from), to - from);
  }
  size_t run = offsets[end] - offsets[self], total = offsets[members];
  int after = add(plan, (kerf_step_plan){KERF_COMM_JOIN, .bytes = run, .peer = self});
  if (self > 0) {
    add_send(plan, self - reach, 0, in_receive(offsets[self]), run, after);
    after = add_receive(plan, self - reach, 1, in_receive(0), total);
  }
  for (int step = 1; self + step < end; step *= 2)
    add_send(plan, self + step, 1, in_receive(0), total, after);
}

static void plan_all_gather(planner *plan) {
  int self = plan->spec->self, members = plan->spec->member_count;
  size_t *offsets = KERF_NEW(plan->arena, size_t, members + 1);
  for (int owner = 0; owner < members; owner++)
    offsets[owner + 1] = offsets[owner] + bytes_of(plan, plan->spec->counts[owner]);
  bool is_small =
      members > KERF_WIDEST_GROUP && offsets[members] <= (size_t)members * SMALL_GATHER_BYTES;
  for (int owner = 0; owner < members; owner++) {
    part of = {owner, offsets[owner], offsets[owner + 1] - offsets[owner]};
    if (!is_small) spread_from_owner(plan, of, in_send(0), NO_STEP);
    if (owner == self) add_copy(plan, 0, of.offset, of.bytes);
  }
  if (is_small) gather_and_spread(plan, offsets);
}

// The first members of the hosts form a chain, so that each link carries the data once.
static void plan_chain(planner *plan, size_t bytes) {
  int self = plan->spec->self, members = plan->spec->member_count;
  const kerf_host_place *places = plan->tree.places;
  bool leads = places[self].position == 0;
  int after = NO_STEP;
  if (self > 0) {
    int from = self - 1;
    while (places[from].position != 0 || (!leads && places[from].host != places[self].host)) from--;
    after = add_receive(plan, from, 0, in_receive(0), bytes);
  }
  bool passed_on = false;
  for (int member = self + 1; leads && member < members; member++) {
    bool is_next = places[member].position == 0 && !passed_on;
    if (is_next || places[member].host == places[self].host)
      add_send(plan, member, 0, self == 0 ? in_send(0) : in_receive(0), bytes, after);
    passed_on = passed_on || is_next;
  }
}

static void plan_broadcast(planner *plan) {
  size_t bytes = bytes_of(plan, plan->spec->count);
  if (bytes > KERF_EAGER_BYTES)
    plan_chain(plan, bytes);
  else
    spread_from_owner(plan, (part){.bytes = bytes}, in_send(0), NO_STEP);
  if (plan->spec->self == 0) add_copy(plan, 0, 0, bytes);
}

static void plan_all_to_all(planner *plan) {
  const kerf_collective_spec *spec = plan->spec;
  size_t from = 0, to = 0;
  for (int member = 0; member < spec->member_count; member++) {
    size_t sent = bytes_of(plan, spec->counts[member]);
    size_t received = bytes_of(plan, spec->receive_counts[member]);
    if (member == spec->self) {
      add_copy(plan, from, to, sent);
    } else {
      add_send(plan, member, 0, in_send(from), sent, NO_STEP);
      add_receive(plan, member, 0, in_receive(to), received);
    }
    from += sent;
    to += received;
  }
}

kerf_comm_schedule kerf_schedule_make(const kerf_collective_spec *spec, const int *hosts,
                                      int rank_count, kerf_arena *arena) {
  static void (*const algorithms[])(planner *) = {[KERF_ALL_REDUCE] = plan_all_reduce,
                                                  [KERF_REDUCE_SCATTER] = plan_reduce_scatter,
                                                  [KERF_ALL_GATHER] = plan_all_gather,
                                                  [KERF_BROADCAST] = plan_broadcast,
                                                  [KERF_ALL_TO_ALL] = plan_all_to_all};
  planner plan = {spec, arena, kerf_member_tree_make(spec, hosts, rank_count, arena)};
  if (spec->member_count == 1)
    add_copy(&plan, 0, 0, bytes_of(&plan, spec->counts ? spec->counts[0] : spec->count));
  else
    algorithms[spec->kind](&plan);
  return plan.schedule;
}
