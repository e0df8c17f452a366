#include "base/inputs.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

typedef struct input {
  struct input *next;
  struct stat file;
  char path[];
} input;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_guarded;
static input *inputs[4096];  // Lists, by inode: a corpus may have very many shards.

static bool is_same(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// The link to the file's entry, or the one at the list's end.
static input **find(const struct stat *file) {
  input **link = &inputs[file->st_ino % KERF_COUNT(inputs)];
  while (*link && !is_same(&(*link)->file, file)) link = &(*link)->next;
  return link;
}

static void unlink_entry(input **link) {
  input *entry = *link;
  if (entry) *link = entry->next;
  kerf_free(entry);
}

void kerf_inputs_guard(void) { is_guarded = true; }

void kerf_inputs_release(void) {
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < KERF_COUNT(inputs); i++)
    while (inputs[i]) unlink_entry(&inputs[i]);
  is_guarded = false;
  pthread_mutex_unlock(&lock);
}

kerf_status kerf_inputs_add(const char *path, const struct stat *file) {
  if (!is_guarded || !S_ISREG(file->st_mode)) return NULL;
  struct stat output;
  if (fstat(STDOUT_FILENO, &output) == 0 && is_same(&output, file))
    return KERF_ERROR_IN(path, KERF_INVALID, "is an input, and standard output goes to it too");
  pthread_mutex_lock(&lock);
  input **link = find(file);
  size_t bytes = strlen(path) + 1;
  if (!*link && (*link = kerf_alloc_zeroed(sizeof(input) + bytes))) {
    (*link)->file = *file;
    memcpy((*link)->path, path, bytes);
  }
  bool is_listed = *link != NULL;
  pthread_mutex_unlock(&lock);
  return is_listed ? NULL : kerf_out_of_memory();
}

kerf_status kerf_inputs_add_path(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 ? kerf_inputs_add(path, &file) : NULL;
}

void kerf_inputs_remove(const char *path) {
  struct stat file;
  if (!is_guarded || stat(path, &file) != 0) return;
  pthread_mutex_lock(&lock);
  unlink_entry(find(&file));
  pthread_mutex_unlock(&lock);
}

kerf_status kerf_refuse_overwriting_input(const char *path) {
  struct stat file;
  if (!is_guarded || stat(path, &file) != 0) return NULL;
  pthread_mutex_lock(&lock);
  const input *found = *find(&file);
  bool has_other_name = found && strcmp(found->path, path) != 0;
  kerf_status status =
      found ? KERF_ERROR_IN(path, KERF_INVALID, "is an input too%s%s, and would be overwritten",
                            has_other_name ? ", as " : "", has_other_name ? found->path : "")
            : NULL;
  pthread_mutex_unlock(&lock);
  return status;
}

bool kerf_is_same_file(const char *a, const char *b) {
  struct stat x, y;
  return stat(a, &x) == 0 && stat(b, &y) == 0 && is_same(&x, &y);
}

kerf_status kerf_refuse_same_file(const char *read, const char *written) {
  if (!kerf_is_same_file(read, written)) return NULL;
  return KERF_ERROR_IN(written, KERF_INVALID, "is an input too, and would be overwritten");
}
