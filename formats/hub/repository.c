#include "formats/hub/repository.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/inputs.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/file.h"

enum { CHECK_SECONDS = 10 };  // For the hub to answer, when a cached copy could serve instead.

static const char proven_absent[] = "absent";

static const char *variable(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

static bool is_on(const char *name) {
  static const char *const words[] = {"1", "on", "yes", "true"};
  for (size_t i = 0; i < KERF_COUNT(words); i++)
    if (strcasecmp(variable(name, ""), words[i]) == 0) return true;
  return false;
}

static const char *path_in(kerf_arena *arena, const char *name, const char *otherwise) {
  const char *path = variable(name, otherwise);
  bool is_at_home = path[0] == '~' && (!path[1] || path[1] == '/');
  return is_at_home ? kerf_arena_printf(arena, "%s%s", variable("HOME", "."), path + 1) : path;
}

static const char *trimmed(kerf_arena *arena, const char *text) {
  text += strspn(text, " \t\r\n");
  size_t length = strlen(text);
  while (length && strchr(" \t\r\n", text[length - 1])) length--;
  return kerf_arena_string(arena, text, length);
}

// Gives "" for a file that cannot be read.
static const char *first_line_of(kerf_arena *arena, const char *path) {
  const kerf_text_file *file;
  kerf_status status = kerf_path_read_text(path, arena, &file);
  const char *text = status ? "" : file->text;
  kerf_status_free(status);
  kerf_inputs_remove(path);  // It is the cache's own, and may be brought up to date.
  return trimmed(arena, kerf_arena_string(arena, text, strcspn(text, "\n")));
}

static kerf_status read_environment(kerf_repository *self) {
  kerf_arena *arena = self->arena;
  const char *home =
      kerf_path_join(arena, path_in(arena, "XDG_CACHE_HOME", "~/.cache"), "huggingface");
  home = path_in(arena, "HF_HOME", home);
  const char *cache = path_in(arena, "HUGGINGFACE_HUB_CACHE", kerf_path_join(arena, home, "hub"));
  cache = path_in(arena, "HF_HUB_CACHE", cache);
  int owner = (int)strcspn(self->id, "/");
  const char *own = self->id[owner] ? kerf_arena_printf(arena, "models--%.*s--%s", owner, self->id,
                                                        self->id + owner + 1)
                                    : kerf_arena_printf(arena, "models--%s", self->id);
  self->folder = kerf_path_join(arena, cache, own);
  self->locks = kerf_arena_printf(arena, "%s/.locks/%s", cache, own);
  self->is_offline =
      self->options->is_offline || is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE");
  if (self->is_offline) return NULL;

  char *endpoint =
      kerf_arena_printf(arena, "%s", variable("HF_ENDPOINT", "https://huggingface.co"));
  for (size_t length = strlen(endpoint); length && endpoint[length - 1] == '/';)
    endpoint[--length] = 0;
  if (strncasecmp(endpoint, "http://", 7) != 0 && strncasecmp(endpoint, "https://", 8) != 0)
    return KERF_ERROR(KERF_INVALID, "HF_ENDPOINT must start with http:// or https://");
  const char *token = trimmed(arena, variable("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN", "")));
  if (!*token)
    token =
        first_line_of(arena, path_in(arena, "HF_TOKEN_PATH", kerf_path_join(arena, home, "token")));
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) token = "";
  for (const char *at = token; *at; at++)
    if (!isgraph((uint8_t)*at))
      return KERF_ERROR(KERF_INVALID,
                        "HF_TOKEN, or the token's file, holds a space or a control character");
  double timeout = self->options->timeout;
  if (timeout <= 0) timeout = strtod(variable("HF_HUB_DOWNLOAD_TIMEOUT", "0"), NULL);
  self->http = (kerf_http_client){endpoint, *token ? token : NULL,
                                  timeout > 0 ? timeout : KERF_DEFAULT_TIMEOUT};
  return NULL;
}

bool kerf_is_hex(const char *text, size_t digits) {
  return strspn(text, "0123456789abcdef") == digits && !text[digits];
}

// Whether the path names something inside whatever folder it is joined to.
static bool stays_inside(const char *path) {
  for (;; path++) {
    size_t length = strcspn(path, "/");
    if (strspn(path, ".") >= length) return false;
    path += length;
    if (!*path) return true;
  }
}

static bool has_only(const char *text, const char *others) {
  for (; *text; text++)
    if (!isalnum((uint8_t)*text) && !strchr(others, *text)) return false;
  return true;
}

static kerf_status read_name(kerf_repository *self) {
  const char *id = self->name + strlen("hf:"), *at = strchr(id, '@');
  self->id = at ? kerf_arena_string(self->arena, id, at - id) : id;
  self->revision = at ? at + 1 : "main";
  if (stays_inside(self->id) && has_only(self->id, "-._/") && !strstr(self->id, "--") &&
      strchr(self->id, '/') == strrchr(self->id, '/') && stays_inside(self->revision))
    return NULL;
  return KERF_ERROR_IN(self->name, KERF_INVALID,
                       "is not of the form hf:ORG/NAME or hf:ORG/NAME@REVISION");
}

kerf_status kerf_hub_refusal(const kerf_repository *self, const kerf_http_reply *reply) {
  long status = reply->status;
  if (strcmp(reply->error_code, "RevisionNotFound") == 0)
    return KERF_ERROR_IN(self->name, KERF_INVALID, "the hub has no revision '%s' of it",
                         self->revision);
  if (status == 401 || status == 403 || status == 404)
    return KERF_ERROR_IN(
        self->name, KERF_INVALID,
        "the hub has no such model, or it is private or gated (HTTP %ld); check "
        "the name, and %s",
        status, self->http.token ? "that HF_TOKEN may read it" : "set HF_TOKEN if it needs one");
  return KERF_ERROR_IN(self->name,
                       status >= 500 || status == 429 || status == 408 ? KERF_SYSTEM : KERF_INVALID,
                       "the hub answers with HTTP %ld", status);
}

static const char *url_of(const kerf_repository *self, const char *file) {
  const char *revision =
      self->commit ? self->commit : kerf_url_escape(self->arena, self->revision, "");
  return kerf_arena_printf(self->arena, "%s/%s/resolve/%s/%s", self->http.endpoint, self->id,
                           revision, kerf_url_escape(self->arena, file, "/"));
}

// A file that the repository lacks is a reply with the status 404.
static kerf_status ask_once(kerf_repository *self, const char *file, kerf_http_reply *reply) {
  KERF_TRY_IN(kerf_http_request(&self->http, self->arena, url_of(self, file), 0, NULL, NULL, reply),
              "asking for %s of %s", file, self->name);
  bool lacks_file =
      *reply->error_code ? strcmp(reply->error_code, "EntryNotFound") == 0 : self->commit != NULL;
  return reply->status == 200 || (reply->status == 404 && lacks_file)
             ? NULL
             : kerf_hub_refusal(self, reply);
}

static kerf_status ask(kerf_repository *self, const char *file, kerf_http_reply *reply) {
  for (int failures = 1;; failures++) {
    kerf_status status = ask_once(self, file, reply);
    if (!kerf_hub_retries(self, &status, failures)) return status;
  }
}

static char *ref_path(const kerf_repository *self) {
  return kerf_arena_printf(self->arena, "%s/refs/%s", self->folder, self->revision);
}

static kerf_status check_cached_commit(kerf_repository *self, const char *cached,
                                       kerf_http_reply *reply) {
  double timeout = self->http.timeout;
  if (timeout > CHECK_SECONDS) self->http.timeout = CHECK_SECONDS;
  kerf_status status = ask_once(self, "config.json", reply);
  self->http.timeout = timeout;
  bool has_commit = !status && kerf_is_hex(reply->commit, KERF_COMMIT_DIGITS);
  if (has_commit || strcmp(reply->error_code, "RevisionNotFound") == 0) return status;
  kerf_status_free(status);
  const char *why =
      reply->status ? kerf_arena_printf(self->arena, "gives no commit (HTTP %ld)", reply->status)
                    : "does not answer";
  kerf_notify(&self->options->notifier, "the hub %s, so %s is the cached commit %s", why,
              self->name, cached);
  self->is_offline = true;
  self->commit = cached;
  return NULL;
}

// An adapter alone has no config.json, and a mirror names no commit with a 404.
static kerf_status ask_for_commit(kerf_repository *self, kerf_http_reply *reply) {
  kerf_status status = ask(self, "config.json", reply);
  if (reply->status != 404 || *reply->commit || *reply->error_code) return status;
  kerf_status_free(status);
  return ask(self, "adapter_config.json", reply);
}

static kerf_status find_commit(kerf_repository *self) {
  self->commit =
      kerf_is_hex(self->revision, KERF_COMMIT_DIGITS) ? self->revision : self->options->commit;
  if (self->commit) return NULL;
  const char *cached = first_line_of(self->arena, ref_path(self));
  bool is_cached = kerf_is_hex(cached, KERF_COMMIT_DIGITS);
  if (self->is_offline && !is_cached)
    return KERF_ERROR_IN(self->name, KERF_INVALID,
                         "is not in the cache at %s, and HF_HUB_OFFLINE is set", self->folder);
  if (self->is_offline) {
    self->commit = cached;
    return NULL;
  }
  kerf_http_reply reply;
  KERF_TRY(is_cached ? check_cached_commit(self, cached, &reply) : ask_for_commit(self, &reply));
  if (!self->commit) self->commit = kerf_arena_printf(self->arena, "%s", reply.commit);
  if (kerf_is_hex(self->commit, KERF_COMMIT_DIGITS)) return NULL;
  return KERF_ERROR_IN(self->name, KERF_INVALID,
                       "the reply names no commit; is HF_ENDPOINT a Hugging Face hub?");
}

kerf_status kerf_repository_open(kerf_repository *self, kerf_arena *arena, const char *name,
                                 const kerf_hub_options *options) {
  *self = (kerf_repository){arena, options, name, .lock = -1, .partial = -1};
  KERF_TRY(read_name(self));
  KERF_TRY(read_environment(self));
  KERF_TRY(find_commit(self));
  self->snapshot = kerf_arena_printf(arena, "%s/snapshots/%s", self->folder, self->commit);
  return NULL;
}

void kerf_repository_close(kerf_repository *self) {
  kerf_http_close(&self->http);
  if (self->partial >= 0) close(self->partial);
  if (self->lock >= 0) close(self->lock);
}

static char *absence_path(const kerf_repository *self, const char *file) {
  return kerf_arena_printf(self->arena, "%s/.no_exist/%s/%s", self->folder, self->commit, file);
}

bool kerf_repository_lacks(const kerf_repository *self, const char *file) {
  return kerf_path_exists(absence_path(self, file));
}

// Other clients, and kerf 0.1, leave an empty marker, which may record a proxy's passing fault.
static bool is_proven_absent(const kerf_repository *self, const char *file) {
  return strcmp(first_line_of(self->arena, absence_path(self, file)), proven_absent) == 0;
}

// A cache that cannot be written still serves; the question is only asked again.
static void mark_absent(const kerf_repository *self, const char *file) {
  char *marker = absence_path(self, file);
  kerf_make_folders_above(marker);
  kerf_status_free(kerf_file_replace(marker, proven_absent, strlen(proven_absent)));
}

// The hub says EntryNotFound for a file that the commit lacks. A bare 404 may be a mirror's way to
// say so, or a proxy's fault, and the list of the commit's files tells which. With no list, a
// second 404 is believed for this run alone.
static kerf_status ask_for_file(kerf_repository *self, const char *file, kerf_http_reply *reply) {
  for (int failures = 1;; failures++) {
    KERF_TRY(ask(self, file, reply));
    if (reply->status == 200) return NULL;
    kerf_listed listed = *reply->error_code ? KERF_NOT_LISTED : kerf_find_in_listing(self, file);
    if (listed == KERF_NOT_LISTED) mark_absent(self, file);
    if (listed == KERF_NOT_LISTED || (listed == KERF_NO_LISTING && failures > 1)) return NULL;
    if (listed == KERF_NO_LISTING) continue;
    kerf_status status = KERF_ERROR_IN(self->name, KERF_SYSTEM,
                                       "the hub lists %s, but answers HTTP 404 for it", file);
    if (!kerf_hub_retries(self, &status, failures)) return status;
  }
}

// `reply` has the status 200 only if the file is there to be downloaded.
static kerf_status look_for(kerf_repository *self, const char *file, bool *found,
                            kerf_http_reply *reply) {
  reply->status = 0;
  if (!stays_inside(file))
    return KERF_ERROR_IN(self->name, KERF_INVALID, "names the file '%s', which is outside it",
                         file);
  *found = access(kerf_path_join(self->arena, self->snapshot, file), F_OK) == 0;
  if (*found || self->is_offline || is_proven_absent(self, file)) return NULL;
  KERF_TRY(ask_for_file(self, file, reply));
  *found = reply->status == 200;
  if (*found) unlink(absence_path(self, file));
  return NULL;
}

kerf_status kerf_repository_has(kerf_repository *self, const char *file, bool *found) {
  return look_for(self, file, found, &(kerf_http_reply){0});
}

static kerf_status link_blob(const kerf_repository *self, const char *file, const char *etag,
                             const char *blob) {
  kerf_text target = {.arena = self->arena};
  for (const char *slash = file; (slash = strchr(slash, '/')); slash++)
    kerf_text_printf(&target, "../");
  kerf_text_printf(&target, "../../blobs/%s", etag);
  char *path = kerf_arena_printf(self->arena, "%s/%s", self->snapshot, file);
  kerf_make_folders_above(path);
  if (kerf_path_exists(path) && access(path, F_OK) != 0) unlink(path);
  if (symlink(target.data, path) == 0 || errno == EEXIST || link(blob, path) == 0) return NULL;
  return KERF_ERROR_IN(path, KERF_SYSTEM, "cannot be linked: %s", strerror(errno));
}

kerf_status kerf_repository_get(kerf_repository *self, const char *file, bool *found) {
  kerf_http_reply about;
  KERF_TRY(look_for(self, file, found, &about));
  if (about.status != 200) return NULL;
  if (!stays_inside(about.etag) || !has_only(about.etag, "-._"))
    return KERF_ERROR_IN(self->name, KERF_INVALID, "the hub gives no usable ETag for %s", file);
  const char *blob = kerf_arena_printf(self->arena, "%s/blobs/%s", self->folder, about.etag);
  if (access(blob, F_OK) != 0)
    KERF_TRY_IN(kerf_download_blob(self, file, url_of(self, file), &about, blob),
                "downloading %s of %s", file, self->name);
  return link_blob(self, file, about.etag, blob);
}

kerf_status kerf_repository_remember(const kerf_repository *self) {
  char *path = ref_path(self);
  if (self->is_offline || strcmp(self->revision, self->commit) == 0 ||
      strcmp(first_line_of(self->arena, path), self->commit) == 0)
    return NULL;
  kerf_make_folders_above(path);
  return kerf_file_replace(path, self->commit, KERF_COMMIT_DIGITS);
}
