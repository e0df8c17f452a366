// The ranks that the names of jobs and hosts stand for.
#ifndef KERF_PARTITIONER_CONFIG_JOBS_H
#define KERF_PARTITIONER_CONFIG_JOBS_H

#include "partitioner/config/config.h"

// Reads the placement file's `jobs`.
KERF_MUST_USE kerf_status kerf_read_jobs(kerf_arena *arena, const kerf_yaml *map,
                                         kerf_config *config);
// Makes each name's task a rank of the whole job. `config` may be NULL. `*notice` is set if kerf
// has given the jobs their ranks itself.
KERF_MUST_USE kerf_status kerf_number_tasks(kerf_arena *arena, const kerf_config *config,
                                            const kerf_hardware *hardware, kerf_device_id *ids,
                                            int count, const char **notice);

#endif
