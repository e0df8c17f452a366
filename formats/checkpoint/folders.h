// Where the parts of a checkpoint are.
#ifndef KERF_FORMATS_CHECKPOINT_FOLDERS_H
#define KERF_FORMATS_CHECKPOINT_FOLDERS_H

#include "base/arena.h"

typedef struct kerf_checkpoint_folders {
  const char *top;      // The checkpoint's own, which has modules.json.
  const char *encoder;  // That of the Transformer module: `top`, but for old checkpoints.
  const char *base;  // Has config.json and the weights: `encoder`, unless that is an adapter alone.
  bool has_adapter;  // In `encoder`.
  const char *graph;  // An exported file that takes the place of the weights, or NULL.
} kerf_checkpoint_folders;

// `top` may also be an exported file, with a tokenizer in its folder or in the one above.
// An adapter's base may be on the hub, and is then fetched. Under the caller's guard.
KERF_MUST_USE kerf_status kerf_find_checkpoint_folders(kerf_arena *arena, const char *top,
                                                       kerf_checkpoint_folders *out);
bool kerf_has_tokenizer(kerf_arena *arena, const char *folder);

#endif
