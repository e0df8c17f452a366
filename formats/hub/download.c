// Brings one file into the cache: under a lock, from where an earlier try stopped, and checked.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <nettle/nettle-meta.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/shape.h"
#include "base/text.h"
#include "formats/file.h"
#include "formats/hub/repository.h"

// The hub counts requests in windows of five minutes.
enum { MAX_TRIES = 4, LONGEST_WAIT_SECONDS = 330, CHUNK = 1 << 20 };
static const double RETRY_SECONDS = 0.1, POLL_SECONDS = 0.05;

typedef struct download {
  kerf_repository *repository;
  const char *file, *url, *path;  // The path is that of this process's own partial file.
  const kerf_http_reply *about;
  int64_t done;
  bool is_locked, is_started, is_too_long;
  int error;  // The errno of a write that failed.
} download;

bool kerf_hub_retries(const kerf_repository *self, kerf_status *status, int failures) {
  if (kerf_status_code(*status) != KERF_SYSTEM || failures >= MAX_TRIES) return false;
  double asked = self->http.retry_after;
  if (asked > LONGEST_WAIT_SECONDS) {
    *status = kerf_status_while(*status, "the hub asks for a wait of %.0f s", asked);
    return false;
  }
  kerf_status_free(*status);
  *status = NULL;
  if (asked > 0) kerf_notify(&self->options->notifier, "the hub asks for a wait of %.0f s", asked);
  kerf_sleep(asked > 0 ? asked : RETRY_SECONDS * failures * failures);
  return true;
}

static kerf_status system_error(const char *path, const char *action, int error) {
  return KERF_ERROR_IN(path, KERF_SYSTEM, "cannot be %s: %s", action, strerror(error));
}

// Other clients add to the blob's name in ways of their own while they download it.
static int64_t bytes_so_far(const download *d) {
  const kerf_repository *r = d->repository;
  DIR *blobs = opendir(kerf_path_join(r->arena, r->folder, "blobs"));
  if (!blobs) return 0;
  int64_t total = 0;
  struct stat info;
  for (const struct dirent *entry; (entry = readdir(blobs));)
    if (strncmp(entry->d_name, d->about->etag, strlen(d->about->etag)) == 0 &&
        fstatat(dirfd(blobs), entry->d_name, &info, 0) == 0)
      total += info.st_size;
  closedir(blobs);
  return total;
}

static void show_progress(const download *d, int64_t done) {
  const kerf_hub_options *options = d->repository->options;
  if (options->progress) options->progress(options->context, d->file, done, d->about->size);
}

// Waits for as long as the holder's download grows, or could still be trying again.
static kerf_status take_lock(download *d) {
  kerf_repository *r = d->repository;
  char *path = kerf_arena_printf(r->arena, "%s/%s.lock", r->locks, d->about->etag);
  kerf_make_folders_above(path);
  r->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (r->lock < 0) return system_error(path, "made", errno);
  double patience = (MAX_TRIES + 1) * (r->http.timeout + 1), changed = kerf_now();
  // Where locks do not reach across hosts, each host downloads a copy of its own.
  for (int64_t seen = 0;;) {
    d->is_locked = flock(r->lock, LOCK_EX | LOCK_NB) == 0;
    if (d->is_locked || errno != EWOULDBLOCK) return NULL;
    int64_t bytes = bytes_so_far(d);
    if (bytes != seen) {
      changed = kerf_now();
      show_progress(d, seen = bytes);
    }
    if (kerf_now() - changed > patience)
      return KERF_ERROR_IN(path, KERF_SYSTEM,
                           "is held by a process that has downloaded nothing for %.0f s", patience);
    kerf_sleep(POLL_SECONDS);
  }
}

static bool take_bytes(void *context, long status, const char *bytes, size_t count) {
  download *d = context;
  if (!d->is_started && status == 200) d->done = 0;  // The server ignored the range.
  d->is_started = true;
  d->is_too_long = d->about->size >= 0 && d->done + (int64_t)count > d->about->size;
  while (count && !d->is_too_long) {
    ssize_t written = pwrite(d->repository->partial, bytes, count, d->done);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) d->error = errno;
    if (written < 0) return false;
    bytes += written;
    count -= written;
    d->done += written;
  }
  show_progress(d, d->done);
  return !d->is_too_long;
}

static kerf_status request_rest(download *d) {
  kerf_repository *r = d->repository;
  kerf_http_reply reply;
  d->is_started = false;
  KERF_TRY(kerf_http_request(&r->http, r->arena, d->url, d->done, take_bytes, d, &reply));
  if (reply.status == 416) d->done = 0;
  if (reply.status != 200 && reply.status != 206 && reply.status != 416)
    return kerf_hub_refusal(r, &reply);
  if (reply.status != 416 && d->done >= d->about->size) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "the hub stopped after %" PRId64 " of %" PRId64 " bytes", d->done,
                    d->about->size);
}

// Only the tries that get no further count against the limit.
static kerf_status receive(download *d) {
  if (d->done == d->about->size) return NULL;
  for (int64_t failures = 1, furthest = d->done;; failures++) {
    kerf_status status = request_rest(d);
    if (d->error || d->is_too_long) {
      kerf_status_free(status);
      return d->error ? system_error(d->path, "written", d->error) : NULL;
    }
    if (d->done > furthest) failures = 0;
    furthest = kerf_max(furthest, d->done);
    if (!kerf_hub_retries(d->repository, &status, (int)failures)) return status;
  }
}

// A large file's ETag is its SHA-256, and a small one's is its SHA-1 as a blob of Git.
static kerf_status verify(const download *d, bool *is_sound) {
  kerf_arena *arena = d->repository->arena;
  const char *etag = d->about->etag;
  const struct nettle_hash *hash = kerf_is_hex(etag, 64) ? &nettle_sha256 : &nettle_sha1;
  *is_sound = !d->is_too_long;
  if (d->is_too_long) return NULL;
  if (!kerf_is_hex(etag, 2 * (size_t)hash->digest_size)) {
    kerf_notify(&d->repository->options->notifier, "the hub gives no checksum for %s", d->file);
    return NULL;
  }
  void *state = kerf_arena_alloc(arena, hash->context_size, 1);
  uint8_t *buffer = KERF_NEW(arena, uint8_t, kerf_min(CHUNK, d->done) + hash->digest_size);
  hash->init(state);
  const char *header = kerf_arena_printf(arena, "blob %" PRId64, d->done);
  if (hash == &nettle_sha1) hash->update(state, strlen(header) + 1, (const uint8_t *)header);
  for (int64_t at = 0; at < d->done; at += CHUNK) {
    int64_t count = kerf_min(CHUNK, d->done - at);
    KERF_TRY(
        kerf_file_read(&(kerf_file){d->path, d->repository->partial, d->done}, at, buffer, count));
    hash->update(state, count, buffer);
  }
  hash->digest(state, hash->digest_size, buffer);
  for (size_t i = 0; i < hash->digest_size; i++)
    *is_sound &= strncmp(etag + 2 * i, kerf_arena_printf(arena, "%02x", buffer[i]), 2) == 0;
  return NULL;
}

// What an earlier run left may be what is damaged, so a second try starts from nothing.
static kerf_status receive_sound(download *d) {
  bool is_sound = false;
  for (int tries = 0; tries < 2 && !is_sound; tries++) {
    if (tries) d->done = 0;
    if (tries && ftruncate(d->repository->partial, 0) != 0)
      return system_error(d->path, "written", errno);
    d->is_too_long = false;
    KERF_TRY(receive(d));
    KERF_TRY(verify(d, &is_sound));
  }
  if (is_sound) return NULL;
  unlink(d->path);
  return KERF_ERROR(KERF_SYSTEM, "what arrived does not have the checksum that the hub gives, %s",
                    d->about->etag);
}

// A partial file is named for its host. Locks do work within a host, so one of this host's that is
// found under the lock was left by a process that was killed.
static void claim_abandoned(const download *d, const char *prefix) {
  kerf_arena *arena = d->repository->arena;
  const char *folder = kerf_path_join(arena, d->repository->folder, "blobs");
  const char *name = strrchr(prefix, '/') + 1;
  DIR *blobs = opendir(folder);
  if (!blobs) return;
  for (const struct dirent *entry; (entry = readdir(blobs));)
    if (kerf_starts_with(entry->d_name, name) &&
        renameat(dirfd(blobs), entry->d_name, AT_FDCWD, d->path) == 0)
      break;
  closedir(blobs);
}

// No two processes ever write one file. What a broken download left is claimed by renaming it,
// which only one can do.
static kerf_status open_partial(download *d, const char *left_over) {
  kerf_repository *r = d->repository;
  uint64_t unique = 0;
  if (getentropy(&unique, sizeof unique) != 0) return system_error(left_over, "named", errno);
  char host[HOST_NAME_MAX + 1] = "";
  (void)gethostname(host, HOST_NAME_MAX);
  const char *prefix = kerf_arena_printf(r->arena, "%s.%s.", left_over, host);
  d->path = kerf_arena_printf(r->arena, "%s%016" PRIx64, prefix, unique);
  if (rename(left_over, d->path) != 0 && d->is_locked) claim_abandoned(d, prefix);
  r->partial = open(d->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (r->partial < 0) return system_error(d->path, "made", errno);
  d->done = lseek(r->partial, 0, SEEK_END);
  if (d->done > d->about->size) d->done = 0;
  return NULL;
}

static kerf_status download_locked(download *d, const char *path, const char *left_over) {
  kerf_repository *r = d->repository;
  KERF_TRY(take_lock(d));
  if (access(path, F_OK) == 0) return NULL;
  KERF_TRY(open_partial(d, left_over));
  kerf_status status = receive_sound(d);
  if (status) {
    (void)rename(d->path, left_over);
    return status;
  }
  if (ftruncate(r->partial, d->done) == 0 && fsync(r->partial) == 0 && rename(d->path, path) == 0)
    return NULL;
  return system_error(path, "written", errno);
}

kerf_status kerf_download_blob(kerf_repository *self, const char *file, const char *url,
                               const kerf_http_reply *about, const char *path) {
  char *left_over = kerf_arena_printf(self->arena, "%s.incomplete", path);
  kerf_make_folders_above(left_over);
  kerf_status status =
      download_locked(&(download){self, file, url, .about = about}, path, left_over);
  if (self->partial >= 0) close(self->partial);
  if (self->lock >= 0) close(self->lock);
  self->partial = self->lock = -1;
  return status;
}
