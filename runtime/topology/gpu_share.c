#include "runtime/topology/gpu_share.h"

#include "base/map.h"
#include "runtime/topology/topology.h"

kerf_gpu_view kerf_view_gpus(uint64_t group, const kerf_device_facts *gpus, int count,
                             const cpu_set_t *cpus) {
  kerf_gpu_view view = {group, count};
  const char *bus_ids[KERF_MAX_GPUS];
  for (int i = 0; i < count; i++) {
    bus_ids[i] = gpus[i].bus_id;
    view.ids[i] = gpus[i].identity ? gpus[i].identity : (uint64_t)i;
  }
  if (count > 1) kerf_find_near_devices(bus_ids, count, cpus, view.is_near);
  return view;
}

typedef struct member {
  const kerf_gpu_view *view;
  kerf_gpu_share share;
} member;

typedef struct dealer {
  kerf_arena *arena;
  KERF_ARRAY(member) members;
  kerf_map users;  // From a GPU's id to the number of ranks that have it.
} dealer;

static int *users_of(dealer *d, const member *m, int ordinal) {
  const uint64_t *id = &m->view->ids[ordinal];
  int *users = kerf_map_get(&d->users, id, sizeof *id);
  if (!users) kerf_map_put(&d->users, d->arena, id, sizeof *id, users = KERF_NEW(d->arena, int, 1));
  return users;
}

typedef enum wish { FREE_AND_NEAR, FREE, ANY } wish;

// Gives the member its least used GPU, the nearer of equals, if that is as wished.
static bool deal(dealer *d, member *m, wish wanted) {
  int best = -1, best_cost = 0;
  for (int i = 0; i < m->view->count; i++) {
    int cost = 2 * *users_of(d, m, i) + !m->view->is_near[i];
    if (best >= 0 && cost >= best_cost) continue;
    best = i;
    best_cost = cost;
  }
  if (best < 0 || (wanted != ANY && best_cost > (wanted == FREE))) return false;
  ++*users_of(d, m, best);
  m->share.ordinals[m->share.count++] = best;
  return true;
}

// All ranks choose among their near GPUs before any takes a far one.
static bool deal_round(dealer *d, int round) {
  bool dealt = false;
  for (wish wanted = FREE_AND_NEAR; wanted <= (round == 0 ? ANY : FREE); wanted++)
    for (member *m = d->members.at; m < d->members.at + d->members.count; m++)
      if (m->share.count == round) dealt |= deal(d, m, wanted);
  return dealt;
}

kerf_gpu_share kerf_share_gpus(kerf_arena *scratch, const kerf_gpu_view *ranks, int count,
                               int self) {
  dealer d = {scratch};
  int place = 0;
  for (int rank = 0; rank < count; rank++) {
    if (rank == self) place = d.members.count;
    if (ranks[rank].group == ranks[self].group)
      KERF_PUSH(scratch, d.members, (member){&ranks[rank]});
  }
  for (int round = 0; deal_round(&d, round);) round++;
  return d.members.count ? d.members.at[place].share : (kerf_gpu_share){0};
}
