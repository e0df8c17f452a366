// LoRA adapters, as PEFT saves them.
#ifndef KERF_FORMATS_CHECKPOINT_LORA_H
#define KERF_FORMATS_CHECKPOINT_LORA_H

#include "formats/checkpoint/weights.h"

// Merges the adapter in `folder` into `weights`, which then give the sums as they are read. Modules
// that the adapter saves whole replace their weights. Other kinds of adapter are refused by name.
KERF_MUST_USE kerf_status kerf_merge_adapter(kerf_model *model, const char *folder,
                                             const char *const *prefixes, kerf_weights *weights);

#endif
