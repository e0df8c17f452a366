// Turning a model's hf: name into a folder, on all ranks.
#ifndef KERF_JOBS_DOWNLOAD_H
#define KERF_JOBS_DOWNLOAD_H

#include "formats/hub/hub.h"
#include "jobs/job.h"

// Collective, under a guard. If `*model` is such a name, replaces it with its folder in the cache.
// Only rank 0 uses the notifier and the progress callback of `options`.
KERF_MUST_USE kerf_status kerf_download_model(kerf_session *session, kerf_arena *arena,
                                              kerf_hub_options options, const char **model);

#endif
