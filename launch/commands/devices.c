// kerf devices
#include <stdio.h>

#include "launch/cli.h"
#include "launch/report/print.h"

static json_t *json_device(const kerf_rank_info *info, int rank, int index) {
  const kerf_device_info *device = info->device_infos[index];
  return json_pack("{ss, si, so, ss, si, ss, ss, so, sI, so, so, sb}", "name", info->devices[index],
                   "rank", rank, "host", kerf_json_text(info->host), "isa", info->isa, "threads",
                   info->threads, "cpus", info->cpus, "backend", device->backend, "model",
                   kerf_json_text(device->model), "memory_bytes", (json_int_t)device->memory_bytes,
                   "driver", kerf_json_text(device->driver), "bus_id",
                   kerf_json_text(device->bus_id), "computes", device->computes);
}

static kerf_status print_json(const kerf_session *session, const kerf_measured_cluster *measured) {
  json_t *devices = json_array();
  for (int rank = 0; rank < kerf_session_size(session); rank++) {
    const kerf_rank_info *info = kerf_session_rank_info(session, rank);
    for (int i = 0; i < info->device_count; i++)
      json_array_append_new(devices, json_device(info, rank, i));
  }
  json_t *report =
      json_pack("{so, ss}", "devices", devices, "transport", kerf_session_transport(session));
  if (measured) json_object_set_new(report, "cluster_file", kerf_json_text(measured->path));
  return kerf_json_print(report, false);
}

static void add_gpu(kerf_table *table, const kerf_rank_info *info, int rank, int index) {
  kerf_arena *arena = table->arena;
  const kerf_device_info *gpu = info->device_infos[index];
  kerf_table_row(table, "%d\t%s\t%s\t%s\t%s\t%s", rank, info->devices[index],
                 kerf_printable(arena, gpu->model),
                 kerf_bytes_text(arena, (double)gpu->memory_bytes),
                 kerf_printable(arena, gpu->driver), *gpu->bus_id ? gpu->bus_id : "unknown");
}

static kerf_status report(kerf_cli *cli, void *context) {
  const kerf_measured_cluster *measured = context;
  if (cli->options.json) return print_json(cli->session, measured);
  kerf_arena *arena = &cli->arena;
  kerf_table cpus = {.arena = arena, .align = "><<<><>"},
             gpus = {.arena = arena, .align = "><<><<"};
  kerf_table_row(&cpus, "rank\tdevice\thost\tisa\tthreads\tcpus\tmemory");
  kerf_table_row(&gpus, "rank\tdevice\tname\tmemory\tdriver\tbus");
  bool has_gpus = false;
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++) {
    const kerf_rank_info *info = kerf_session_rank_info(cli->session, rank);
    kerf_table_row(&cpus, "%d\t%s\t%s\t%s\t%d\t%s\t%s", rank, info->devices[0],
                   kerf_printable(arena, info->host), info->isa, info->threads,
                   *info->cpus ? info->cpus : "not bound",
                   kerf_bytes_text(arena, (double)info->device_infos[0]->memory_bytes));
    for (int i = 1; i < info->device_count; i++) add_gpu(&gpus, info, rank, i);
    has_gpus |= info->device_count > 1;
  }
  kerf_table_print(&cpus, 0);
  if (has_gpus) {
    putchar('\n');
    kerf_table_print(&gpus, 0);
  }
  if (kerf_session_size(cli->session) > 1)
    printf("transport: %s\n", kerf_transport_text(&cli->arena, cli->session));
  if (measured)
    printf("\n%s\nsaved in %s\n", measured->text, kerf_printable(&cli->arena, measured->path));
  return NULL;
}

static kerf_status devices_main(kerf_cli *cli) {
  const char *path = cli->options.measure;
  const kerf_measured_cluster *measured = NULL;
  if (path) KERF_TRY(kerf_session_measure(cli->session, *path ? path : NULL, &measured));
  return kerf_cli_lead(cli, report, (void *)measured);
}

const kerf_command kerf_devices_command = {KERF_DEVICES, "devices", "", "Lists each rank's devices",
                                           devices_main};
