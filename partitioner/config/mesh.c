#include "partitioner/config/mesh.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partitioner/config/config.h"

const char *kerf_mesh_format(const kerf_mesh *mesh, char *buffer) {
  int length = 0;
  for (int i = 0; i < mesh->axis_count && length < KERF_MESH_TEXT_SIZE; i++)
    length += snprintf(buffer + length, KERF_MESH_TEXT_SIZE - length, "%s%s=%d", i ? "," : "",
                       mesh->names[i], mesh->sizes[i]);
  return buffer;
}

static bool is_axis_name(const char *name) {
  for (const char *c = name; *c; c++)
    if (!isalnum((unsigned char)*c) && !strchr("_-.", *c)) return false;
  return *name && !isdigit((unsigned char)*name);
}

kerf_status kerf_mesh_add_axis(kerf_mesh *mesh, const char *name, const char *size, kerf_loc loc) {
  if (!is_axis_name(name))
    return KERF_ERROR_AT(loc, KERF_INVALID, "'%s' is not a name for a mesh axis", name);
  if (kerf_mesh_find_axis(mesh, name) >= 0)
    return KERF_ERROR_AT(loc, KERF_INVALID, "the mesh has the axis '%s' twice", name);
  if (mesh->axis_count == KERF_MAX_MESH_AXES)
    return KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "the mesh has over %d axes", KERF_MAX_MESH_AXES);
  char *end;
  long long count = strtoll(size, &end, 10);
  if (*end || count < 1)
    return KERF_ERROR_AT(loc, KERF_INVALID,
                         "the size of the mesh axis '%s' must be a whole number from 1, not '%s'",
                         name, size);
  if (count > KERF_MAX_DEVICES / kerf_mesh_devices(mesh))
    return KERF_ERROR_AT(loc, KERF_UNSUPPORTED, "the mesh has over %d devices", KERF_MAX_DEVICES);
  mesh->names[mesh->axis_count] = name;
  mesh->sizes[mesh->axis_count++] = (int)count;
  return NULL;
}

static const char *trimmed(kerf_arena *arena, const char *start, const char *end) {
  while (start < end && isspace((unsigned char)*start)) start++;
  while (start < end && isspace((unsigned char)end[-1])) end--;
  return kerf_arena_string(arena, start, end - start);
}

kerf_status kerf_mesh_parse_at(kerf_arena *arena, const char *text, kerf_loc loc, kerf_mesh *out) {
  kerf_mesh mesh = {0};
  for (const char *start = text, *end = text; start == text || *end; start = end + 1) {
    end = start + strcspn(start, ",");
    const char *equals = memchr(start, '=', end - start);
    if (!equals)
      return KERF_ERROR_AT(loc, KERF_INVALID, "'%s' is not a mesh; write it as data=2,model=2",
                           text);
    KERF_TRY(kerf_mesh_add_axis(&mesh, trimmed(arena, start, equals),
                                trimmed(arena, equals + 1, end), loc));
  }
  *out = mesh;
  return NULL;
}

kerf_status kerf_mesh_parse(kerf_arena *arena, const char *text, kerf_mesh *out) {
  return kerf_mesh_parse_at(arena, text, (kerf_loc){0}, out);
}

static int axis_size(const kerf_mesh *mesh, const char *name) {
  int axis = mesh ? kerf_mesh_find_axis(mesh, name) : -1;
  return axis < 0 ? 1 : mesh->sizes[axis];
}

bool kerf_mesh_includes(const kerf_mesh *mesh, const kerf_mesh *part) {
  for (int i = 0; i < part->axis_count; i++)
    if (part->sizes[i] > 1 && axis_size(mesh, part->names[i]) != part->sizes[i]) return false;
  return true;
}

bool kerf_mesh_equal(const kerf_mesh *a, const kerf_mesh *b) {
  if (a->axis_count != b->axis_count) return false;
  for (int i = 0; i < a->axis_count; i++)
    if (a->sizes[i] != b->sizes[i] || strcmp(a->names[i], b->names[i]) != 0) return false;
  return true;
}

int kerf_pipeline_axis(const kerf_mesh *mesh, const kerf_mesh *annotated) {
  bool is_pipeline = axis_size(mesh, "stage") > 1 && axis_size(annotated, "stage") == 1;
  return is_pipeline ? kerf_mesh_find_axis(mesh, "stage") : -1;
}

kerf_status kerf_choose_mesh(const kerf_mesh *asked, const kerf_config *config,
                             const kerf_mesh *annotated, int ranks, kerf_mesh *out) {
  const kerf_mesh *configured = config && config->mesh.axis_count > 0 ? &config->mesh : NULL;
  if (asked && asked->axis_count == 0) asked = NULL;
  if (annotated && kerf_mesh_devices(annotated) == 1) annotated = NULL;
  if (asked && configured &&
      !(kerf_mesh_includes(asked, configured) && kerf_mesh_includes(configured, asked)))
    return KERF_ERROR_AT(config->mesh_loc, KERF_INVALID, "--mesh %s contradicts this mesh, %s",
                         KERF_MESH_TEXT(asked), KERF_MESH_TEXT(configured));

  // The config's comes first, since its rules may name axes of size 1 that --mesh leaves out.
  const kerf_mesh *stated = configured ? configured : asked;
  kerf_loc loc = configured ? config->mesh_loc : (kerf_loc){0};
  if (stated && annotated && !kerf_mesh_includes(stated, annotated))
    return KERF_ERROR_AT(loc, KERF_INVALID,
                         "the mesh %s contradicts the model, which is annotated for the mesh %s",
                         KERF_MESH_TEXT(stated), KERF_MESH_TEXT(annotated));

  kerf_mesh mesh = {1, {"model"}, {ranks}};
  if (stated || annotated) mesh = stated ? *stated : *annotated;
  int devices = kerf_mesh_devices(&mesh);
  bool lists_ranks = config && config->ranks;
  if (lists_ranks && config->highest_rank >= ranks)
    return KERF_ERROR_AT(config->ranks_loc, KERF_INVALID,
                         "this lists rank %d, but the job has %d rank%s", config->highest_rank,
                         ranks, ranks == 1 ? "" : "s");
  // Named devices may lie outside the mesh.
  if (devices % ranks != 0 && !lists_ranks &&
      !(devices < ranks && kerf_config_names_devices(config)))
    return KERF_ERROR_AT(loc, KERF_INVALID,
                         "%s mesh %s does not fit %d ranks: its size, %d, must be a multiple of "
                         "the number of ranks",
                         stated ? "the" : "the model's", KERF_MESH_TEXT(&mesh), ranks, devices);
  *out = mesh;
  return NULL;
}
