#include "jobs/replicas/grouping.h"

#include <string.h>

#include "base/text.h"
#include "partitioner/partition.h"

kerf_status kerf_group_ranks(kerf_arena *arena, const char *text, int ranks, kerf_grouping *out) {
  kerf_mesh mesh = {0};
  if (text) KERF_TRY(kerf_mesh_parse(arena, text, &mesh));
  int64_t data = 0, others = 1, stages = 1;
  kerf_text each = {.arena = arena};
  for (int i = 0; i < mesh.axis_count; i++) {
    if (strcmp(mesh.names[i], "data") == 0) {
      data = mesh.sizes[i];
    } else {
      kerf_text_printf(&each, "%s%s=%d", each.length ? "," : "", mesh.names[i], mesh.sizes[i]);
      others *= mesh.sizes[i];
      if (strcmp(mesh.names[i], "stage") == 0) stages = mesh.sizes[i];
    }
  }
  if (!data) data = ranks % others == 0 ? ranks / others : 1;
  if (data * others % ranks != 0)
    return KERF_ERROR(KERF_INVALID,
                      "the mesh %s has %" PRId64 " devices, which %d ranks cannot share evenly",
                      text, data * others, ranks);
  int count = (int)kerf_gcd(data, ranks);
  *out = (kerf_grouping){count, ranks / count, each.data, (int)stages};
  return NULL;
}
