#include "runtime/execute/dump.h"

#include <string.h>

#include "formats/file.h"

static kerf_status dump(kerf_arena *scratch, const kerf_dump_place *place, const char *name,
                        const char *extension, const char *text) {
  const char *device = place->device == KERF_WHOLE_GRAPH
                           ? ""
                           : kerf_arena_printf(scratch, "-device%d", place->device);
  char *path = kerf_arena_printf(scratch, "%s/%s%s.%s", place->folder, name, device, extension);
  kerf_make_folders_above(path);
  return kerf_file_replace(path, text, strlen(text));
}

kerf_status kerf_dump_pass(void *place, const char *name, const char *extension, const char *text) {
  KERF_RETURN_GUARDED(scratch, dump(scratch, place, name, extension, text));
}
