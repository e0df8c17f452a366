#include "formats/records/listing.h"

#include <string.h>

#include "base/inputs.h"
#include "formats/file.h"

enum { MOST_DEPTH = 32 };

typedef struct listing {
  kerf_arena *arena;
  const char *output;
  kerf_texts known, unknown;
} listing;

static kerf_status walk(listing *l, const char *folder, int depth) {
  if (l->output && kerf_is_same_file(folder, l->output))
    return KERF_ERROR_IN(folder, KERF_INVALID, "is read as input, so it cannot take the output");
  if (depth > MOST_DEPTH)
    return KERF_ERROR_IN(folder, KERF_INVALID, "is too deep; do links form a circle?");
  kerf_texts names;
  KERF_TRY(kerf_list_folder(l->arena, folder, &names));
  for (int i = 0; i < names.count; i++) {
    if (strchr("._", *names.at[i])) continue;
    const char *path = kerf_path_join(l->arena, folder, names.at[i]);
    if (kerf_path_is_folder(path))
      KERF_TRY(walk(l, path, depth + 1));
    else if (kerf_names_records(l->arena, path))
      KERF_PUSH(l->arena, l->known, path);
    else
      KERF_PUSH(l->arena, l->unknown, path);
  }
  return NULL;
}

kerf_status kerf_list_records(kerf_arena *arena, const kerf_records_options *options,
                              const char *output, kerf_texts *paths) {
  const char *path = options->path;
  if (strcmp(path, "-") == 0 || !kerf_path_is_folder(path)) {
    KERF_PUSH(arena, *paths, path);
    return NULL;
  }
  listing l = {arena, output};
  KERF_TRY(walk(&l, path, 0));
  if (!l.known.count && options->format) l = (listing){.known = l.unknown};
  if (!l.known.count)
    return KERF_ERROR_IN(path, KERF_INVALID,
                         "has no file named as Parquet, JSONL, CSV, TSV or .txt%s",
                         l.unknown.count ? "; --format reads its files by any name" : "");
  if (l.unknown.count)
    kerf_notify(&options->notifier, "%s: left out %d file%s of no known format, such as %s", path,
                l.unknown.count, l.unknown.count == 1 ? "" : "s", l.unknown.at[0]);
  for (int i = 0; i < l.known.count; i++) KERF_PUSH(arena, *paths, l.known.at[i]);
  return NULL;
}
