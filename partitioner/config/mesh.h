// Building a mesh from what a user wrote.
#ifndef KERF_PARTITIONER_CONFIG_MESH_H
#define KERF_PARTITIONER_CONFIG_MESH_H

#include "partitioner/partition.h"

// Appends an axis, or refuses its name or its size. The mesh keeps the pointer `name`.
KERF_MUST_USE kerf_status kerf_mesh_add_axis(kerf_mesh *mesh, const char *name, const char *size,
                                             kerf_loc loc);
// As kerf_mesh_parse, for text that stands in a file.
KERF_MUST_USE kerf_status kerf_mesh_parse_at(kerf_arena *arena, const char *text, kerf_loc loc,
                                             kerf_mesh *out);

bool kerf_mesh_equal(const kerf_mesh *a, const kerf_mesh *b);
// Whether `mesh` has all the axes of `part`. An axis of size 1 is as good as none.
bool kerf_mesh_includes(const kerf_mesh *mesh, const kerf_mesh *part);
// The index of the axis `stage`, or -1. One that the model is annotated with makes no pipeline.
int kerf_pipeline_axis(const kerf_mesh *mesh, const kerf_mesh *annotated);

// For messages: "data=2,model=2", valid to the end of the enclosing block.
enum { KERF_MESH_TEXT_SIZE = 256 };
const char *kerf_mesh_format(const kerf_mesh *mesh, char *buffer);
#define KERF_MESH_TEXT(mesh) kerf_mesh_format(mesh, (char[KERF_MESH_TEXT_SIZE]){0})

#endif
