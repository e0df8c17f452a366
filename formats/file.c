#include "formats/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inputs.h"
#include "base/map.h"

static kerf_status require_regular(const char *path, const struct stat *info) {
  if (S_ISREG(info->st_mode)) return NULL;
  if (S_ISDIR(info->st_mode)) return KERF_ERROR_IN(path, KERF_INVALID, "is a folder, not a file");
  return KERF_ERROR_IN(path, KERF_INVALID, "is a pipe or a device, and kerf needs a regular file");
}

// On a shared file system each host has its own number for the device. Without it, an inode's
// number and time of change still tell files apart, if that time is finer than seconds.
static uint64_t origin_of(const struct stat *info) {
  char host[256] = "";
  bool is_coarse = info->st_ctim.tv_nsec == 0;
  if (is_coarse) (void)gethostname(host, sizeof host - 1);
  uint64_t facts[] = {info->st_ino, info->st_size, info->st_ctim.tv_sec, info->st_ctim.tv_nsec,
                      is_coarse ? info->st_dev : 0};
  return kerf_hash(kerf_hash(0, host, strlen(host)), facts, sizeof facts);
}

kerf_status kerf_file_open(const char *path, kerf_file *out) {
  // Without O_NONBLOCK, opening a pipe that has no writer waits for ever.
  *out = (kerf_file){path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  struct stat info = {0};
  kerf_status status = out->descriptor < 0 || fstat(out->descriptor, &info) != 0
                           ? KERF_ERROR_IN(path, KERF_INVALID, "cannot open: %s", strerror(errno))
                           : require_regular(path, &info);
  if (!status) status = kerf_inputs_add(path, &info);
  if (status) kerf_file_close(out);
  out->size = info.st_size;
  out->origin = origin_of(&info);
  return status;
}

void kerf_file_close(kerf_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

kerf_status kerf_file_read(const kerf_file *file, int64_t offset, void *out, int64_t bytes) {
  if (offset < 0 || bytes < 0 || bytes > file->size - offset)
    return KERF_ERROR_IN(file->path, KERF_INVALID,
                         "is cut off: it has %" PRId64 " bytes, but needs %" PRId64
                         " from offset %" PRId64,
                         file->size, bytes, offset);
  for (int64_t done = 0; done < bytes;) {
    ssize_t got = pread(file->descriptor, (char *)out + done, bytes - done, offset + done);
    if (got == 0) return KERF_ERROR_IN(file->path, KERF_INVALID, "was cut off while it was open");
    if (got > 0) done += got;
    if (got < 0 && errno != EINTR)
      return KERF_ERROR_IN(file->path, KERF_SYSTEM, "cannot read: %s", strerror(errno));
  }
  return NULL;
}

kerf_status kerf_file_read_text(const kerf_file *file, kerf_arena *arena,
                                const kerf_text_file **out) {
  char *text = KERF_NEW(arena, char, file->size + 1);
  KERF_TRY(kerf_file_read(file, 0, text, file->size));
  size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  kerf_text_file whole = {kerf_arena_printf(arena, "%s", file->path), text + mark,
                          file->size - mark};
  *out = kerf_arena_copy(arena, &whole, sizeof whole);
  return NULL;
}

static kerf_status read_text_guarded(const kerf_file *file, kerf_arena *arena,
                                     const kerf_text_file **out) {
  KERF_RETURN_GUARDED(scratch, kerf_file_read_text(file, arena, out));
}

kerf_status kerf_path_read_text(const char *path, kerf_arena *arena, const kerf_text_file **out) {
  kerf_file file;
  KERF_TRY(kerf_file_open(path, &file));
  kerf_status status = read_text_guarded(&file, arena, out);
  kerf_file_close(&file);
  return status;
}

kerf_status kerf_path_digest(const char *path, uint64_t *hash) {
  kerf_file file;
  KERF_TRY(kerf_file_open(path, &file));
  kerf_status status = NULL;
  char piece[64 << 10];
  for (int64_t at = 0; at < file.size && !status; at += (int64_t)sizeof piece) {
    int64_t bytes = file.size - at < (int64_t)sizeof piece ? file.size - at : (int64_t)sizeof piece;
    status = kerf_file_read(&file, at, piece, bytes);
    if (!status) *hash = kerf_digest(*hash, piece, (size_t)bytes);
  }
  kerf_file_close(&file);
  return status;
}

bool kerf_path_exists(const char *path) {
  struct stat info;
  return lstat(path, &info) == 0;
}

bool kerf_path_is_folder(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool kerf_path_ends_with(const char *path, const char *suffix) {
  size_t length = strlen(path), suffix_length = strlen(suffix);
  return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

const char *kerf_path_join(kerf_arena *arena, const char *folder, const char *name) {
  bool needs_slash = *folder && !kerf_path_ends_with(folder, "/");
  return kerf_arena_printf(arena, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

kerf_status kerf_cannot_write(const char *path, int error) {
  bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO;
  return KERF_ERROR_IN(path, is_full ? KERF_SYSTEM : KERF_INVALID, "cannot write: %s",
                       strerror(error));
}

// Its name is short and hidden, so that it fits wherever the target does and no glob finds it.
static kerf_status read_names(kerf_arena *arena, DIR *listing, kerf_texts *names) {
  for (const struct dirent *entry; (errno = 0, entry = readdir(listing));)
    if (!kerf_is_listed(entry->d_name, KERF_NAMES(".", "..")))
      KERF_PUSH(arena, *names, kerf_arena_string(arena, entry->d_name, strlen(entry->d_name)));
  return errno ? KERF_ERROR(KERF_SYSTEM, "cannot list a folder: %s", strerror(errno)) : NULL;
}

static kerf_status read_names_guarded(kerf_arena *arena, DIR *listing, kerf_texts *names) {
  KERF_RETURN_GUARDED(scratch, read_names(arena, listing, names));
}

static int by_name(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

kerf_status kerf_list_folder(kerf_arena *arena, const char *folder, kerf_texts *names) {
  *names = (kerf_texts){0};
  DIR *listing = opendir(folder);
  if (!listing) return KERF_ERROR_IN(folder, KERF_INVALID, "cannot list: %s", strerror(errno));
  kerf_status status = read_names_guarded(arena, listing, names);
  closedir(listing);
  if (names->count) qsort(names->at, (size_t)names->count, sizeof *names->at, by_name);
  return status;
}

static int create_temporary(kerf_replacement *file) {
  const char *slash = strrchr(file->target, '/');
  int folder_length = slash ? (int)(slash + 1 - file->target) : 0;
  for (int attempt = 0;; attempt++) {
    snprintf(file->temporary, sizeof file->temporary, "%.*s.kerf-%d-%d.tmp", folder_length,
             file->target, (int)getpid(), attempt);
    int descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

kerf_status kerf_replacement_start(const char *path, kerf_replacement *out) {
  *out = (kerf_replacement){.path = path};
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists) {
    KERF_TRY(require_regular(path, &old));
    KERF_TRY(kerf_refuse_overwriting_input(path));
    if (access(path, W_OK) != 0 || !realpath(path, out->target))
      return kerf_cannot_write(path, errno);
  } else {
    if (errno != ENOENT) return kerf_cannot_write(path, errno);
    snprintf(out->target, sizeof out->target, "%s", path);
  }
  out->descriptor = create_temporary(out);
  if (out->descriptor < 0) return kerf_cannot_write(path, errno);
  // Some file systems have no permissions to keep, which is no reason to lose the results.
  if (exists) (void)fchmod(out->descriptor, old.st_mode & 0777);
  return NULL;
}

void kerf_replacement_write(kerf_replacement *file, const void *data, size_t bytes) {
  file->size += (int64_t)bytes;
  for (size_t done = 0; done < bytes && !file->error;) {
    ssize_t written = write(file->descriptor, (const char *)data + done, bytes - done);
    if (written >= 0) done += written;
    if (written < 0 && errno != EINTR) file->error = errno;
  }
}

kerf_status kerf_replacement_finish(kerf_replacement *file, kerf_status status) {
  // A network file system may report a full disk only at fsync or close.
  if (!status && !file->error && fsync(file->descriptor) != 0) file->error = errno;
  if (close(file->descriptor) != 0 && !file->error) file->error = errno;
  if (!status && !file->error && rename(file->temporary, file->target) != 0) file->error = errno;
  if (!status && file->error) status = kerf_cannot_write(file->path, file->error);
  if (status) unlink(file->temporary);
  return status;
}

kerf_status kerf_replacement_probe(const char *path) {
  kerf_replacement file;
  KERF_TRY(kerf_replacement_start(path, &file));
  close(file.descriptor);
  unlink(file.temporary);
  return NULL;
}

void kerf_make_folders_above(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
}

kerf_status kerf_file_replace(const char *path, const void *data, size_t bytes) {
  kerf_replacement file;
  KERF_TRY(kerf_replacement_start(path, &file));
  kerf_replacement_write(&file, data, bytes);
  return kerf_replacement_finish(&file, NULL);
}

const char *kerf_folder_of(kerf_arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? kerf_arena_string(arena, path, (size_t)(slash - path) + 1) : "./";
}
