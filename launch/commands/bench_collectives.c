// kerf bench --collectives
#include <stdio.h>

#include "launch/cli.h"
#include "launch/report/print.h"

typedef struct timings {
  kerf_table table;
  json_t *rows;
} timings;

static void add_row(void *context, const kerf_link_timing *row) {
  timings *t = context;
  double rate = (double)row->bytes / row->seconds, ratio = row->mpi_seconds / row->seconds;
  kerf_table_row(&t->table, "%s\t%.1f\t%.3f\t%.1f\t%.2f",
                 kerf_bytes_text(t->table.arena, (double)row->bytes), row->seconds * 1e6,
                 rate / 1e9, row->mpi_seconds * 1e6, ratio);
  json_array_append_new(
      t->rows, json_pack("{sI, sf, so, sf, so}", "bytes", (json_int_t)row->bytes, "us",
                         row->seconds * 1e6, "gb_per_s", kerf_json_number(rate / 1e9), "mpi_us",
                         row->mpi_seconds * 1e6, "speedup", kerf_json_number(ratio)));
}

static kerf_status report(kerf_cli *cli, void *context) {
  const timings *t = context;
  int ranks = kerf_session_size(cli->session);
  const char *transport = kerf_session_transport(cli->session);
  if (cli->options.json)
    return kerf_json_print(json_pack("{si, ss, sO}", "rank_count", ranks, "transport", transport,
                                     "all_reduce", t->rows),
                           false);
  printf("All-reduce of f32 on %d ranks over %s, beside MPI_Allreduce in place:\n", ranks,
         kerf_transport_text(&cli->arena, cli->session));
  kerf_table_print(&t->table, 0);
  return NULL;
}

kerf_status kerf_cli_bench_collectives(kerf_cli *cli) {
  if (kerf_session_size(cli->session) == 1)
    return KERF_ERROR(KERF_INVALID, "--collectives needs two ranks or more: start it with mpirun");
  timings t = {{.arena = &cli->arena, .align = ">>>>>"}, json_array()};
  kerf_table_row(&t.table, "size\tus\tGB/s\tMPI us\tspeedup");
  kerf_status status = kerf_session_time_all_reduce(cli->session, add_row, &t);
  if (!status) status = kerf_cli_lead(cli, report, &t);
  json_decref(t.rows);
  return status;
}
