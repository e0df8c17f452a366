// Rank 0 goes first, and settles the commit. Ranks that share its cache then find all of the model
// there. On any other host, the cache's locks leave the download to one rank.
#include "jobs/download.h"

#include <string.h>

#include "kerf/text.h"

typedef struct revision {
  char commit[KERF_COMMIT_DIGITS + 1];
  bool is_offline;
} revision;

typedef struct fetching {
  kerf_session *session;
  const char **path;
} fetching;

kerf_status kerf_download_model(kerf_session *session, kerf_arena *arena, kerf_hub_options options,
                                const char **model) {
  if (!kerf_is_hub_name(*model)) return NULL;
  kerf_snapshot snapshot = {0};
  KERF_TRY(KERF_ON_RANK_0(session, kerf_hub_download(arena, *model, &options, &snapshot)));
  revision found = {.is_offline = snapshot.is_offline};
  if (snapshot.commit) memcpy(found.commit, snapshot.commit, KERF_COMMIT_DIGITS);
  KERF_TRY(kerf_world_broadcast(session->world, &found, sizeof found));

  options = (kerf_hub_options){found.commit, found.is_offline, options.timeout};
  kerf_status status =
      kerf_session_leads(session) ? NULL : kerf_hub_download(arena, *model, &options, &snapshot);
  KERF_TRY(kerf_session_agree(session, status));
  *model = snapshot.folder;
  return NULL;
}

static kerf_status fetch(kerf_arena *scratch, void *context) {
  const fetching *f = context;
  (void)scratch;
  return kerf_download_model(f->session, &f->session->arena,
                             (kerf_hub_options){.notifier = f->session->announcer}, f->path);
}

kerf_status kerf_fetch_model(kerf_session *session, const char *model, const char **path) {
  KERF_USE_OWN_MODES;
  *path = model;
  KERF_TRY(kerf_session_agree(session,
                              model ? NULL : KERF_ERROR(KERF_INVALID, "the model's path is NULL")));
  return kerf_run_job(session, fetch, &(fetching){session, path});
}
