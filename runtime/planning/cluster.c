#include "runtime/planning/cluster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "formats/cache_folder.h"
#include "formats/file.h"
#include "runtime/planning/rates.h"

enum { QUICK_RUNS = 3, THOROUGH_RUNS = 15 };
// Like ranks whose rates are within this factor of their median differ only by noise.
static const double NOISE = 1.3;

// The GPU that the rank computes on, or NULL. A CPU that stands in for one does not count.
static const kerf_device_facts *gpu_of(const kerf_session *session, int rank) {
  const kerf_gpu_list *gpus = session->gpu_lists[rank];
  return gpus->computes && gpus->at->flops > 0 ? gpus->at : NULL;
}

// Estimates from the peak, in the proportions of data-centre GPUs. They have not been measured.
static kerf_rank_rates gpu_rates(const kerf_device_facts *gpu) {
  return (kerf_rank_rates){{[KERF_RATE_MATMUL] = (gpu->has_blas ? 0.7 : 0.4) * gpu->flops,
                            [KERF_RATE_CONVOLUTION] = 0.3 * gpu->flops,
                            [KERF_RATE_ATTENTION] = 0.2 * gpu->flops,
                            [KERF_RATE_VECTOR] = 0.2 * gpu->flops,
                            [KERF_RATE_MEMORY] = gpu->flops / 25,
                            [KERF_RATE_LAUNCHES] = 2e5},
                           (double)gpu->memory_bytes};
}

static void rate_gpus(const kerf_session *session, kerf_cluster *cluster) {
  for (int rank = 0; rank < cluster->rank_count; rank++) {
    const kerf_device_facts *gpu =
        gpu_of(session, cluster->rank_count == kerf_session_size(session) ? rank : 0);
    if (gpu) cluster->ranks[rank] = gpu_rates(gpu);
  }
}

// One file for each set of hosts, kernels, threads and GPUs. NULL if there is no folder for caches.
static const char *saved_path(const kerf_session *session, kerf_arena *arena, int ranks,
                              bool is_own) {
  uint64_t hash = 0;
  for (int rank = 0; rank < ranks; rank++) {
    const kerf_rank_info *info = &session->ranks[is_own ? rank : 0];
    int threads = is_own ? info->threads : 1;
    hash = kerf_hash(kerf_hash(hash, info->host, strlen(info->host)), info->isa, strlen(info->isa));
    hash = kerf_hash(hash, &threads, sizeof threads);
    const kerf_device_facts *gpu = gpu_of(session, is_own ? rank : 0);
    if (gpu) hash = kerf_hash(hash, gpu->name, strlen(gpu->name));
  }
  const char *cache = kerf_cache_folder(arena);
  return cache ? kerf_arena_printf(arena, "%s/cluster-%016" PRIx64 ".yaml", cache, hash) : NULL;
}

static kerf_cluster default_cluster(const kerf_session *session, kerf_arena *arena, int ranks,
                                    bool is_own) {
  kerf_cluster cluster = kerf_cluster_of(arena, ranks, kerf_default_rates(session->ranks->isa, 1));
  if (!is_own) return cluster;
  for (int rank = 0; rank < ranks; rank++) {
    cluster.ranks[rank] =
        kerf_default_rates(session->ranks[rank].isa, session->ranks[rank].threads);
    while (!kerf_world_same_host(session->world, rank, cluster.hosts[rank])) cluster.hosts[rank]++;
  }
  return cluster;
}

static bool read_saved(const kerf_session *session, kerf_arena *arena, const char *path,
                       kerf_cluster *cluster) {
  if (!path || !kerf_path_exists(path)) return false;
  kerf_cluster saved;
  kerf_status status = kerf_cluster_read(arena, path, &saved);
  bool is_usable = !status && saved.rank_count == cluster->rank_count;
  kerf_status_free(status);
  if (is_usable)
    *cluster = saved;
  else
    kerf_notify(&session->announcer,
                "ignoring %s, which does not describe these ranks; 'kerf devices --measure' "
                "replaces it",
                path);
  return is_usable;
}

kerf_cluster kerf_session_cluster(const kerf_session *session, kerf_arena *arena, int ranks,
                                  bool is_imagined, const char **source) {
  bool is_own = !is_imagined && ranks == kerf_session_size(session);
  kerf_cluster cluster = default_cluster(session, arena, ranks, is_own);
  rate_gpus(session, &cluster);
  const char *path = saved_path(session, arena, ranks, is_own);
  *source = path;
  if (read_saved(session, arena, path, &cluster)) return cluster;
  bool is_probed = is_own && session->far_link.latency > 0;
  if (is_probed) cluster.links[KERF_FAR] = session->far_link;
  *source = is_probed ? "default rates and a quick measurement of the link" : "default rates";
  return cluster;
}

// To the nearest of `steps` values in each factor of `base`.
static double rounded(double value, double base, int steps) {
  return pow(base, round(log(value) / log(base) * steps) / steps);
}

static kerf_status look_for_saved(kerf_arena *scratch, const kerf_session *session, int *out) {
  const char *path = saved_path(session, scratch, kerf_session_size(session), true);
  *out = path && kerf_path_exists(path);
  return NULL;
}

static kerf_status look_for_saved_guarded(const kerf_session *session, int *out) {
  KERF_RETURN_GUARDED(scratch, look_for_saved(scratch, session, out));
}

kerf_status kerf_session_survey(kerf_session *session) {
  KERF_USE_OWN_MODES;
  bool is_one_host = true;
  for (int rank = 1; rank < kerf_session_size(session); rank++)
    is_one_host &= kerf_world_same_host(session->world, 0, rank);
  if (is_one_host || session->is_surveyed) return NULL;
  session->is_surveyed = true;
  int is_saved = false;
  bool leads = kerf_session_rank(session) == 0;
  KERF_TRY(kerf_session_agree(session, leads ? look_for_saved_guarded(session, &is_saved) : NULL));
  KERF_TRY(kerf_world_broadcast(session->world, &is_saved, sizeof is_saved));
  if (is_saved) return NULL;
  kerf_link_rates link = {1, 1};
  KERF_TRY(kerf_measure_link(session, KERF_FAR, QUICK_RUNS, &link));
  // Coarsely, and with 1, 10 and 100 Gbit/s in the middle of a step, so that noise seldom changes
  // it.
  const double gigabit = 0.118e9;
  session->far_link = (kerf_link_rates){rounded(link.latency, 10, 2),
                                        gigabit * rounded(link.bytes_per_second / gigabit, 10, 3)};
  return NULL;
}

static double two_digits(double value) {
  double unit = pow(10, floor(log10(value)) - 1);
  return round(value / unit) * unit;
}

static bool is_like(const kerf_rank_info *a, const kerf_rank_info *b) {
  return a->threads == b->threads && strcmp(a->isa, b->isa) == 0;
}

static void smooth(kerf_arena *scratch, const kerf_session *session,
                   const kerf_rank_rates *measured, kerf_cluster *cluster) {
  int ranks = cluster->rank_count;
  double *values = KERF_NEW(scratch, double, ranks);
  for (int r = 0; r < KERF_RATE_COUNT; r++) {
    double median = 0;
    for (int rank = 0; rank < ranks; rank++) {
      if (rank == 0 || !is_like(&session->ranks[rank], &session->ranks[rank - 1])) {
        int count = 0;
        for (int other = 0; other < ranks; other++)
          if (is_like(&session->ranks[rank], &session->ranks[other]))
            values[count++] = -measured[other].per_second[r];
        median = -kerf_quantile(values, count, 0.5);  // Of two, the slower: it sets the pace.
      }
      double own = measured[rank].per_second[r];
      bool is_noise = own < median * NOISE && own > median / NOISE;
      cluster->ranks[rank].per_second[r] = two_digits(is_noise ? median : own);
    }
  }
}

typedef struct measurement {
  kerf_session *session;
  const char *path;
  kerf_rank_rates *ranks;
  kerf_cluster cluster;
} measurement;

static kerf_status make_room(measurement *m) {
  kerf_session *session = m->session;
  m->ranks = KERF_NEW(&session->arena, kerf_rank_rates, kerf_session_size(session));
  if (kerf_session_rank(session) != 0) return NULL;
  m->cluster = default_cluster(session, &session->arena, kerf_session_size(session), true);
  if (!m->path) {
    m->path = saved_path(session, &session->arena, kerf_session_size(session), true);
    if (!m->path)
      return KERF_ERROR(KERF_INVALID,
                        "neither XDG_CACHE_HOME nor HOME is set; name a file to write");
    kerf_make_folders_above(kerf_arena_string(&session->arena, m->path, strlen(m->path)));
  }
  return kerf_replacement_probe(m->path);
}

static kerf_status make_room_guarded(measurement *m) { KERF_RETURN_GUARDED(scratch, make_room(m)); }

static kerf_status save(kerf_arena *scratch, measurement *m, const kerf_measured_cluster **out) {
  kerf_arena *arena = &m->session->arena;
  kerf_cluster *cluster = &m->cluster;
  smooth(scratch, m->session, m->ranks, cluster);
  int *crowd = KERF_NEW(scratch, int, cluster->rank_count);
  for (int rank = 0; rank < cluster->rank_count; rank++) crowd[cluster->hosts[rank]]++;
  for (int rank = 0; rank < cluster->rank_count; rank++)
    cluster->ranks[rank].memory = m->ranks[rank].memory / crowd[cluster->hosts[rank]];
  rate_gpus(m->session, cluster);
  for (kerf_link_rates *link = cluster->links; link < cluster->links + KERF_REACH_COUNT; link++)
    *link = (kerf_link_rates){two_digits(link->latency), two_digits(link->bytes_per_second)};
  kerf_measured_cluster made = {kerf_arena_string(arena, m->path, strlen(m->path)),
                                kerf_cluster_format(arena, cluster)};
  *out = kerf_arena_copy(arena, &made, sizeof made);
  return kerf_file_replace(m->path, made.text, strlen(made.text));
}

static kerf_status save_guarded(measurement *m, const kerf_measured_cluster **out) {
  KERF_RETURN_GUARDED(scratch, save(scratch, m, out));
}

kerf_status kerf_session_measure(kerf_session *session, const char *path,
                                 const kerf_measured_cluster **out) {
  KERF_USE_OWN_MODES;
  *out = NULL;
  measurement m = {session, path};
  KERF_TRY(kerf_session_agree(session, make_room_guarded(&m)));
  kerf_rank_rates mine;
  KERF_TRY(kerf_measure_kernels(session, &mine));
  mine.memory = fmax((double)sysconf(_SC_PHYS_PAGES), 0) * (double)sysconf(_SC_PAGESIZE);
  if (session->memory_share) mine.memory = fmin(mine.memory, (double)session->memory_share);
  KERF_TRY(kerf_world_all_gather(session->world, &mine, m.ranks, sizeof mine));
  for (kerf_link_reach reach = 0; reach < KERF_REACH_COUNT; reach++)
    KERF_TRY(kerf_measure_link(session, reach, THOROUGH_RUNS, &m.cluster.links[reach]));
  return kerf_session_agree(session, kerf_session_rank(session) ? NULL : save_guarded(&m, out));
}
