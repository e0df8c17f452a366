#include "runtime/session/gpus.h"

#include <string.h>

kerf_status kerf_find_gpus(const char *asked, kerf_gpu_list *out) {
  if (!asked) {  // A machine without CUDA then just has no GPUs.
    kerf_status absent = kerf_list_devices(KERF_ON_CUDA, out->at, &out->count);
    if (absent) out->count = 0;
    kerf_status_free(absent);
    return NULL;
  }
  kerf_driver_kind kind = KERF_ON_CPU;
  while (strcmp(asked, kerf_driver_names[kind]) != 0)
    if (++kind == KERF_COUNT(kerf_driver_names))
      return KERF_ERROR(KERF_INVALID, "the device must be cpu, opencl or cuda, not '%s'", asked);
  out->computes = kind != KERF_ON_CPU;
  if (out->computes)
    KERF_TRY_IN(kerf_list_devices(kind, out->at, &out->count), "looking for %s devices", asked);
  return NULL;
}

void kerf_keep_gpus(kerf_gpu_list *list, const kerf_gpu_share *share) {
  kerf_gpu_list seen = *list;
  list->count = share->count;
  for (int i = 0; i < share->count; i++) list->at[i] = seen.at[share->ordinals[i]];
}

const char *kerf_device_name(kerf_arena *arena, int rank, bool is_gpu, int index) {
  return kerf_arena_printf(arena, "/job:worker/replica:0/task:%d/device:%s:%d", rank,
                           is_gpu ? "GPU" : "CPU", index);
}

void kerf_describe_devices(kerf_arena *arena, int rank, const kerf_device_facts *cpu,
                           const kerf_gpu_list *gpus, kerf_rank_info *info) {
  info->device_count = 1 + gpus->count;
  const char **names = KERF_NEW(arena, const char *, info->device_count);
  const kerf_device_info **list = KERF_NEW(arena, const kerf_device_info *, info->device_count);
  for (int i = 0; i < info->device_count; i++) {
    const kerf_device_facts *facts = i ? &gpus->at[i - 1] : cpu;
    names[i] = kerf_device_name(arena, rank, i > 0, i ? i - 1 : 0);
    kerf_device_info device = {kerf_driver_names[facts->kind],
                               facts->name,
                               facts->driver,
                               facts->bus_id,
                               facts->memory_bytes,
                               gpus->computes == (i > 0)};
    list[i] = kerf_arena_copy(arena, &device, sizeof device);
  }
  info->devices = names;
  info->device_infos = list;
}
