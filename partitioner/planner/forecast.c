#include "partitioner/planner/forecast.h"

#include <math.h>

#include "base/map.h"

// One collective, as far as lanes take part in it.
typedef struct meeting {
  int members, arrived;
  double last_start;
  double wire, latency;  // The largest of the members'.
  double done;           // Set when the last one has arrived.
} meeting;

// A lane in play.
typedef struct player {
  kerf_lane *lane;
  kerf_rank_rates rates;
  int rank;
  int turns;  // The stage's devices on one rank, which take turns.
  int crowd;  // The stage's ranks on one host.
  int next;   // Task.
  double clock;
} player;

typedef struct play {
  kerf_arena *arena;
  const kerf_cluster *cluster;
  int devices_per_rank;
  KERF_ARRAY(player) players;
  kerf_map meetings;
  double *rank_free;             // When each rank's thread is.
  double *wire_free, *wire_use;  // By host.
} play;

static void add_lane(kerf_arena *arena, kerf_forecast *forecast, int device,
                     const kerf_stage *stage) {
  for (int i = 0; i < forecast->lanes.count; i++)
    if (forecast->lanes.at[i].device == device) return;
  KERF_PUSH(arena, forecast->lanes, (kerf_lane){device, stage});
}

static player player_for(const play *p, kerf_lane *lane) {
  int rank = lane->device / p->devices_per_rank;
  player made = {lane, p->cluster->ranks[rank], rank};
  int count = lane->stage ? lane->stage->device_count : 1;
  for (int i = 0; i < count; i++) {
    int other = lane->stage ? lane->stage->devices[i] / p->devices_per_rank : rank;
    const kerf_rank_rates *rates = &p->cluster->ranks[other];
    for (int r = 0; r < KERF_RATE_COUNT; r++)
      made.rates.per_second[r] = fmin(made.rates.per_second[r], rates->per_second[r]);
    if (rates->memory > 0 && (made.rates.memory == 0 || rates->memory < made.rates.memory))
      made.rates.memory = rates->memory;
    made.turns += other == rank;
    made.crowd += p->cluster->hosts[other] == p->cluster->hosts[rank];
  }
  return made;
}

static meeting *meeting_of(play *p, const kerf_timed_task *task) {
  meeting *m = kerf_map_get(&p->meetings, &task->meeting, sizeof task->meeting);
  if (m) return m;
  m = KERF_NEW(p->arena, meeting, 1);
  kerf_map_put(&p->meetings, p->arena, &task->meeting, sizeof task->meeting, m);
  return m;
}

static double total(const double *bytes) { return bytes[KERF_NEAR] + bytes[KERF_FAR]; }

static kerf_exchange_cost cost_of(const play *p, const player *who, const kerf_timed_task *task) {
  const kerf_traffic *traffic = task->traffic;
  // Only one device hands out the inputs or gathers the results.
  bool is_alone =
      traffic->messages > 1 && (total(traffic->sent) == 0 || total(traffic->received) == 0);
  kerf_exchange_cost cost = kerf_cost_of_exchange(traffic, p->cluster, is_alone ? 1 : who->crowd);
  return (kerf_exchange_cost){cost.busy * task->trips, cost.wire * task->trips,
                              cost.latency * task->trips};
}

static void keep_busy(play *p, player *who, double seconds) {
  who->clock = fmax(who->clock, p->rank_free[who->rank]) + seconds * who->turns;
  p->rank_free[who->rank] = who->clock;
  who->lane->busy += seconds * who->turns;
}

static void start(play *p, player *who, const kerf_timed_task *task) {
  meeting *m = meeting_of(p, task);
  kerf_exchange_cost cost = cost_of(p, who, task);
  m->last_start = fmax(m->last_start, who->clock);
  m->latency = fmax(m->latency, cost.latency);
  int host = p->cluster->hosts[who->rank];
  if (task->traffic->sent[KERF_FAR] > 0) {
    p->wire_free[host] = fmax(p->wire_free[host], who->clock) + cost.wire;
    p->wire_use[host] += cost.wire;
    m->done = fmax(m->done, p->wire_free[host]);
  }
  m->wire = fmax(m->wire, cost.wire);
  if (++m->arrived == m->members) m->done = fmax(m->done, m->last_start + m->wire) + m->latency;
}

// Returns false if the lane has to stand until another has come further.
static bool finish(play *p, player *who, const kerf_timed_task *task) {
  const meeting *m = meeting_of(p, task);
  const kerf_traffic *traffic = task->traffic;
  bool only_sends = total(traffic->received) == 0 && total(traffic->sent) > 0;
  double busy = cost_of(p, who, task).busy;
  if (!only_sends) {
    if (m->arrived < m->members) return false;
    // Copying goes on while the rest is on the wire.
    double ready = fmax(who->clock, m->done - fmin(busy, m->wire));
    if (m->members == 1) who->lane->busy += ready - who->clock;
    who->clock = ready;
  }
  keep_busy(p, who, busy);
  return true;
}

static bool take_step(play *p, player *who) {
  const kerf_timed_task *task = &who->lane->workload.tasks.at[who->next];
  double before = who->clock;
  if (task->kind == KERF_TASK_KERNEL) {
    before = fmax(before, p->rank_free[who->rank]);
    keep_busy(p, who, kerf_kernel_seconds(task, &who->rates));
  } else if (task->kind == KERF_TASK_START) {
    start(p, who, task);
  } else if (!finish(p, who, task)) {
    return false;
  }
  who->lane->times[who->next++] = (kerf_time_span){before, who->clock};
  return true;
}

static bool is_done(const player *who) { return who->next == who->lane->workload.tasks.count; }

// Each lane runs until it has to stand. If all stand, the first gives up on the members that it
// lacks: a lane waits for all of them here, but on a cluster just for those that send to it.
static void run(play *p) {
  for (;;) {
    bool moved = false;
    const player *standing = NULL;
    for (player *who = p->players.at; who < p->players.at + p->players.count; who++) {
      while (!is_done(who) && take_step(p, who)) moved = true;
      if (!standing && !is_done(who)) standing = who;
    }
    if (!standing) return;
    if (moved) continue;
    meeting *m = meeting_of(p, &standing->lane->workload.tasks.at[standing->next]);
    m->members = m->arrived;
    m->done = fmax(m->done, m->last_start + m->wire) + m->latency;
  }
}

static void sum_up(const play *p, kerf_forecast *out) {
  double *held = KERF_NEW(p->arena, double, p->cluster->rank_count);
  double *busy = KERF_NEW(p->arena, double, p->cluster->rank_count);
  for (const player *who = p->players.at; who < p->players.at + p->players.count; who++) {
    const kerf_workload *workload = &who->lane->workload;
    held[who->rank] += who->turns * (double)(workload->weight_bytes + workload->activation_bytes);
    busy[who->rank] += who->lane->busy;
    if (who->rates.memory > 0) who->lane->memory_used = held[who->rank] / who->rates.memory;
    out->memory_used = fmax(out->memory_used, who->lane->memory_used);
    out->seconds = fmax(out->seconds, who->clock);
    out->period =
        fmax(out->period, fmax(busy[who->rank], p->wire_use[p->cluster->hosts[who->rank]]));
  }
  out->period = fmin(out->period, out->seconds);
}

kerf_status kerf_forecast_plan(kerf_arena *arena, const kerf_plan *plan,
                               const kerf_cluster *cluster, kerf_profiler profiler,
                               kerf_forecast *out) {
  *out = (kerf_forecast){0};
  for (int i = kerf_plan_is_placed_by_name(plan); i < plan->stages.count; i++)
    add_lane(arena, out, plan->stages.at[i].devices[0], &plan->stages.at[i]);
  add_lane(arena, out, 0, NULL);

  play p = {arena,
            cluster,
            plan->device_count / cluster->rank_count,
            .rank_free = KERF_NEW(arena, double, cluster->rank_count),
            .wire_free = KERF_NEW(arena, double, cluster->rank_count),
            .wire_use = KERF_NEW(arena, double, cluster->rank_count)};
  for (kerf_lane *lane = out->lanes.at; lane < out->lanes.at + out->lanes.count; lane++) {
    kerf_workload *workload = &lane->workload;
    KERF_TRY(profiler.profile(profiler.context, arena, plan, lane->device, cluster, workload));
    lane->times = KERF_NEW(arena, kerf_time_span, workload->tasks.count);
    for (int i = 0; i < workload->tasks.count; i++)
      if (workload->tasks.at[i].kind == KERF_TASK_START)
        meeting_of(&p, &workload->tasks.at[i])->members++;
    KERF_PUSH(arena, p.players, player_for(&p, lane));
  }
  run(&p);
  sum_up(&p, out);
  return NULL;
}
