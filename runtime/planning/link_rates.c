// Times a link with an all-reduce of two ranks, in which each sends its whole buffer to the other.
#include <math.h>

#include "base/clock.h"
#include "comm/collective.h"
#include "runtime/planning/rates.h"

enum { SMALL_BYTES = 64, LARGE_BYTES = 1 << 20, SMALL_RUNS_PER_LARGE = 5 };

typedef struct probe {
  kerf_session *session;
  kerf_arena arena;
  int peer;  // Of rank 0.
  kerf_collective *small, *large;
  float *sent, *received;
  void *scratch;
  double *times;
} probe;

static kerf_status plan(probe *p, size_t bytes, kerf_collective **out) {
  int ranks[] = {0, p->peer};
  kerf_collective_spec spec = {.kind = KERF_ALL_REDUCE,
                               .member_count = 2,
                               .self = kerf_session_rank(p->session) != 0,
                               .devices = ranks,
                               .ranks = ranks,
                               .element_size = sizeof(float),
                               .count = (int64_t)(bytes / sizeof(float)),
                               .reducer = kerf_float_summer(&p->session->cpu),
                               .where = "a measurement of the link"};
  return kerf_collective_plan(p->session->world, &spec, &p->arena, out);
}

static kerf_status set_up(probe *p, int runs) {
  KERF_TRY(plan(p, SMALL_BYTES, &p->small));
  KERF_TRY(plan(p, LARGE_BYTES, &p->large));
  p->sent = kerf_arena_alloc(&p->arena, LARGE_BYTES, 1);
  p->received = kerf_arena_alloc(&p->arena, LARGE_BYTES, 1);
  p->scratch = kerf_arena_alloc(
      &p->arena, kerf_collective_scratch_bytes(p->small) + kerf_collective_scratch_bytes(p->large),
      1);
  p->times = KERF_NEW(&p->arena, double, (size_t)runs *SMALL_RUNS_PER_LARGE);
  return NULL;
}

static kerf_status set_up_guarded(probe *p, int runs) {
  KERF_RETURN_GUARDED(scratch, set_up(p, runs));
}

static kerf_status time_runs(const probe *p, kerf_collective *collective, int runs, double *out) {
  for (int i = 0; i < runs; i++) {
    double start = kerf_now();
    KERF_TRY(kerf_collective_start(collective, p->sent, p->received, p->scratch));
    KERF_TRY(kerf_world_wait_any(p->session->world, &collective, 1));
    p->times[i] = kerf_now() - start;
  }
  *out = kerf_quantile(p->times, runs, 0.25);  // A busy machine only ever adds time.
  return NULL;
}

static kerf_status time_link(const probe *p, int runs, kerf_link_rates *out) {
  double small, large;
  KERF_TRY(time_runs(p, p->small, runs * SMALL_RUNS_PER_LARGE, &small));
  KERF_TRY(time_runs(p, p->large, runs, &large));
  *out = (kerf_link_rates){fmax(small, 1e-8), LARGE_BYTES / fmax(large - small, large / 2)};
  return NULL;
}

kerf_status kerf_measure_link(kerf_session *session, kerf_link_reach reach, int runs,
                              kerf_link_rates *out) {
  probe p = {session, .peer = 1};
  int size = kerf_session_size(session), rank = kerf_session_rank(session);
  while (p.peer < size && kerf_world_same_host(session->world, 0, p.peer) != (reach == KERF_NEAR))
    p.peer++;
  if (p.peer == size) return NULL;
  bool takes_part = rank == 0 || rank == p.peer;
  kerf_status status = kerf_session_agree(session, takes_part ? set_up_guarded(&p, runs) : NULL);
  if (!status) status = kerf_session_agree(session, takes_part ? time_link(&p, runs, out) : NULL);
  kerf_arena_release(&p.arena);
  return status;
}
