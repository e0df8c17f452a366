// Snapshots: the checkpoints of a training run. Each is a folder in the run's own.
//
//   step-00000120/manifest.json        the version, the tensors, and each file's size and checksum
//   step-00000120/rank-0.safetensors   boxes of the tensors, under names such as "w[0:192,0:384]"
//
// The folder has the suffix ".partial" until all of it is on the disk, and again while it is being
// removed. All of this runs under the caller's guard, and allocates from the arena that it is
// given.
#ifndef KERF_FORMATS_SNAPSHOT_SNAPSHOT_H
#define KERF_FORMATS_SNAPSHOT_SNAPSHOT_H

#include "formats/tensor_file.h"

typedef struct kerf_file_sum {
  int64_t bytes;
  uint32_t crc;
} kerf_file_sum;

typedef struct kerf_manifest {
  int64_t step;      // How many steps have been taken.
  const char *data;  // A few words on the batches, which a resumed run compares with its own.
  uint64_t weights;  // A hash of the constant weights; 0 if there are none, or it is not recorded.
  KERF_ARRAY(kerf_variable) tensors;
  KERF_ARRAY(kerf_file_sum) files;  // By rank.
} kerf_manifest;

// folder.c: the snapshots of a run. One process changes them.
const char *kerf_snapshot_path(kerf_arena *arena, const char *run, int64_t step, bool is_partial);
// Sets `*step` to -1 if there is no whole snapshot.
KERF_MUST_USE kerf_status kerf_snapshot_latest(const char *run, int64_t *step);
// Makes the partial folder, empty.
KERF_MUST_USE kerf_status kerf_snapshot_begin(kerf_arena *arena, const char *run, int64_t step);
// Writes the manifest, and makes the snapshot whole in one rename.
KERF_MUST_USE kerf_status kerf_snapshot_commit(kerf_arena *arena, const char *run,
                                               const kerf_manifest *manifest);
// Removes the partial snapshots, and the whole ones but for the last `keep`, as far as it can.
void kerf_snapshot_prune(kerf_arena *arena, const char *run, int keep);

// manifest.c. `folder` is a snapshot's, here and below.
KERF_MUST_USE kerf_status kerf_manifest_write(kerf_arena *arena, const char *folder,
                                              const kerf_manifest *manifest);
// The tensors cannot be read until kerf_pieces_attach.
KERF_MUST_USE kerf_status kerf_manifest_read(kerf_arena *arena, const char *folder,
                                             kerf_manifest *out);

// pieces.c: the ranks' files.
typedef struct kerf_snapshot_piece {
  const kerf_variable *tensor;
  kerf_box box;
} kerf_snapshot_piece;

const char *kerf_pieces_path(kerf_arena *arena, const char *folder, int rank);
// Holds one piece in memory at a time.
KERF_MUST_USE kerf_status kerf_pieces_write(kerf_arena *arena, const char *path,
                                            const kerf_snapshot_piece *pieces, int count,
                                            kerf_tensor_source source, void *context,
                                            kerf_file_sum *out);
// Reads all of the file, and refuses one that is missing or has another sum.
KERF_MUST_USE kerf_status kerf_pieces_verify(const char *path, const kerf_file_sum *sum);
// Lets the manifest's tensors read any box from the pieces in `files`, which has one for each rank
// and must stay open. Refuses pieces that do not add up to their tensors.
KERF_MUST_USE kerf_status kerf_pieces_attach(kerf_arena *arena, kerf_manifest *manifest,
                                             const kerf_tensor_file *const *files);

#endif
