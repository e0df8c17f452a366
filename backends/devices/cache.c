#include "backends/devices/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inputs.h"
#include "base/map.h"
#include "formats/cache_folder.h"
#include "formats/file.h"

static const char magic[8] = "kerfgpu1";  // The digit is the format's version.
enum { LARGEST_ENTRY = 1 << 30 };

typedef struct header {
  char magic[8];
  uint64_t key, checksum;
} header;

static uint64_t hash_of(uint64_t seed, const char *toolchain, const char *source) {
  return kerf_hash(kerf_hash(seed, toolchain, strlen(toolchain)), source, strlen(source));
}

kerf_cache_entry kerf_cache_entry_for(kerf_arena *arena, const char *toolchain,
                                      const char *source) {
  const char *folder = kerf_cache_folder(arena);
  if (!folder) return (kerf_cache_entry){0};
  return (kerf_cache_entry){
      kerf_arena_printf(arena, "%s/kernels/%016" PRIx64, folder, hash_of(0, toolchain, source)),
      hash_of(1, toolchain, source)};
}

static header header_for(const kerf_cache_entry *entry, kerf_binary binary) {
  header head = {.key = entry->key, .checksum = kerf_hash(0, binary.data, binary.bytes)};
  memcpy(head.magic, magic, sizeof magic);
  return head;
}

kerf_binary kerf_cache_read(kerf_arena *arena, const kerf_cache_entry *entry) {
  if (!entry->path) return (kerf_binary){0};
  kerf_file file;
  kerf_status status = kerf_file_open(entry->path, &file);
  kerf_binary binary = {0};
  header head = {0};
  if (!status && file.size > (int64_t)sizeof head && file.size < LARGEST_ENTRY) {
    size_t bytes = (size_t)file.size - sizeof head;
    char *data = KERF_NEW(arena, char, bytes);
    status = kerf_status_first(kerf_file_read(&file, 0, &head, sizeof head),
                               kerf_file_read(&file, sizeof head, data, (int64_t)bytes));
    binary = (kerf_binary){data, bytes};
  }
  if (!status) (void)futimens(file.descriptor, NULL);  // So that it is the last to be trimmed.
  kerf_file_close(&file);
  kerf_inputs_remove(entry->path);
  bool is_whole = !status && binary.bytes &&
                  memcmp(&head, (header[]){header_for(entry, binary)}, sizeof head) == 0;
  kerf_status_free(status);
  return is_whole ? binary : (kerf_binary){0};
}

typedef struct cached_file {
  const char *path;
  struct stat info;
} cached_file;

static int newest_first(const void *a, const void *b) {
  struct timespec x = ((const cached_file *)a)->info.st_mtim;
  struct timespec y = ((const cached_file *)b)->info.st_mtim;
  if (x.tv_sec != y.tv_sec) return x.tv_sec < y.tv_sec ? 1 : -1;
  return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

static kerf_status trim(kerf_arena *scratch, const char *path, struct dirent *const *names,
                        int count) {
  cached_file *files = KERF_NEW(scratch, cached_file, count);
  int found = 0, folder_length = (int)(strrchr(path, '/') - path);
  for (int i = 0; i < count; i++) {
    cached_file *file = &files[found];
    file->path = kerf_arena_printf(scratch, "%.*s/%s", folder_length, path, names[i]->d_name);
    found += lstat(file->path, &file->info) == 0 && S_ISREG(file->info.st_mode);
  }
  qsort(files, (size_t)found, sizeof *files, newest_first);
  int64_t bytes = 0;
  for (int i = 0; i < found; i++) {
    bytes += files[i].info.st_size;
    if (bytes > KERF_CACHE_BYTES && strcmp(files[i].path, path) != 0) unlink(files[i].path);
  }
  return NULL;
}

static kerf_status trim_guarded(const char *path, struct dirent *const *names, int count) {
  KERF_RETURN_GUARDED(scratch, trim(scratch, path, names, count));
}

// Deletes the files beside `path` that were used longest ago, until the rest fit the limit.
static void trim_around(char *path) {
  char *slash = strrchr(path, '/');
  struct dirent **names = NULL;
  *slash = '\0';
  int count = scandir(path, &names, NULL, NULL);
  *slash = '/';
  if (count > 0) kerf_status_free(trim_guarded(path, names, count));
  for (int i = 0; i < count; i++) free(names[i]);
  free(names);
}

void kerf_cache_write(const kerf_cache_entry *entry, kerf_binary binary) {
  if (!entry->path) return;
  kerf_make_folders_above(entry->path);
  kerf_replacement file;
  kerf_status status = kerf_replacement_start(entry->path, &file);
  if (!status) {
    header head = header_for(entry, binary);
    kerf_replacement_write(&file, &head, sizeof head);
    kerf_replacement_write(&file, binary.data, binary.bytes);
    status = kerf_replacement_finish(&file, NULL);
  }
  kerf_status_free(status);
  trim_around(entry->path);
}

kerf_status kerf_cache_keep_source(kerf_arena *arena, const kerf_cache_entry *entry,
                                   const char *source, kerf_status failure) {
  if (!entry->path) return failure;
  char *path = kerf_arena_printf(arena, "%s.txt", entry->path);
  kerf_make_folders_above(path);
  kerf_status status = kerf_file_replace(path, source, strlen(source));
  trim_around(path);
  if (!status) return kerf_status_while(failure, "compiling the text in %s", path);
  return kerf_status_first(failure, status);
}
