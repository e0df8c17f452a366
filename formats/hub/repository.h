// One repository of the hub, and its place in the cache:
//
//   models--ORG--NAME/refs/REVISION            the commit
//                     blobs/ETAG               a file's bytes
//                     blobs/ETAG.incomplete    what a broken download left
//                     snapshots/COMMIT/FILE    a link to the blob
//                     .no_exist/COMMIT/FILE    says that the commit lacks the file
//   .locks/models--ORG--NAME/ETAG.lock
#ifndef KERF_FORMATS_HUB_REPOSITORY_H
#define KERF_FORMATS_HUB_REPOSITORY_H

#include "base/map.h"
#include "formats/hub/http.h"
#include "formats/hub/hub.h"

typedef struct kerf_repository {
  kerf_arena *arena;
  const kerf_hub_options *options;
  const char *name;  // As it was given, for errors.
  const char *id, *revision, *commit;
  const char *folder, *locks, *snapshot;
  bool is_offline;
  kerf_http_client http;
  bool has_asked_for_listing;
  kerf_map listing;   // The commit's files; empty if the hub has not listed them.
  int lock, partial;  // Descriptors of the download in progress, or -1.
} kerf_repository;

// Reads the name and the environment, and finds the commit. Close `self` whatever the outcome.
KERF_MUST_USE kerf_status kerf_repository_open(kerf_repository *self, kerf_arena *arena,
                                               const char *name, const kerf_hub_options *options);
void kerf_repository_close(kerf_repository *self);

// Puts the file in the snapshot, if the commit has it. Offline, it only looks.
KERF_MUST_USE kerf_status kerf_repository_get(kerf_repository *self, const char *file, bool *found);
// Only asks, and downloads nothing.
KERF_MUST_USE kerf_status kerf_repository_has(kerf_repository *self, const char *file, bool *found);
bool kerf_repository_lacks(const kerf_repository *self, const char *file);  // As the cache knows.
// Points the revision at the snapshot, once that is whole.
KERF_MUST_USE kerf_status kerf_repository_remember(const kerf_repository *self);

// listing.c: what the hub's list of the commit's files says. It is asked for once.
typedef enum kerf_listed { KERF_NO_LISTING, KERF_LISTED, KERF_NOT_LISTED } kerf_listed;
kerf_listed kerf_find_in_listing(kerf_repository *self, const char *file);

// Makes the blob at `path` from `url`, which `about` describes. It resumes, retries and verifies.
KERF_MUST_USE kerf_status kerf_download_blob(kerf_repository *self, const char *file,
                                             const char *url, const kerf_http_reply *about,
                                             const char *path);
// The error for a reply that is not a success. It is KERF_SYSTEM if trying again may help.
KERF_MUST_USE kerf_status kerf_hub_refusal(const kerf_repository *self,
                                           const kerf_http_reply *reply);
// Consumes `*status` and waits, if it is worth a further try after this many failures. It waits
// for as long as the hub asked, or else a little.
bool kerf_hub_retries(const kerf_repository *self, kerf_status *status, int failures);
bool kerf_is_hex(const char *text, size_t digits);

#endif
