#include "comm/transport/mpi_wire.h"

#include "comm/transport/wire.h"

enum { HEARTBEAT_DEPTH = 4 };

typedef struct mpi_wire {
  kerf_wire wire;
  MPI_Comm comm;
  int tag, first_rank;
  MPI_Request *requests;  // Of each slot.
} mpi_wire;

kerf_status kerf_mpi_status(int result, const char *call) {
  if (result == MPI_SUCCESS) return NULL;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(result, text, &length);
  return KERF_ERROR(KERF_COMM, "%s failed: %s", call, text);
}

static bool succeeded(kerf_wire *wire, const kerf_wire_slot *slot, int result, const char *call) {
  if (result == MPI_SUCCESS) return true;
  kerf_wire_fail(wire, slot->peer, kerf_mpi_status(result, call));
  return false;
}

static MPI_Request *request_of(kerf_wire *wire, const kerf_wire_slot *slot) {
  return &((mpi_wire *)wire)->requests[slot - wire->slots];
}

static bool mpi_post(kerf_wire *wire, kerf_wire_slot *slot) {
  const mpi_wire *mpi = (mpi_wire *)wire;
  MPI_Request *request = request_of(wire, slot);
  int bytes = (int)slot->bytes, peer = mpi->first_rank + slot->peer;
  int result = slot->receiving
                   ? MPI_Irecv(slot->packet, bytes, MPI_BYTE, peer, mpi->tag, mpi->comm, request)
                   : MPI_Isend(slot->packet, bytes, MPI_BYTE, peer, mpi->tag, mpi->comm, request);
  return succeeded(wire, slot, result, slot->receiving ? "MPI_Irecv" : "MPI_Isend");
}

static void mpi_test(kerf_wire *wire, kerf_wire_slot *slot) {
  int over = 0;
  if (succeeded(wire, slot, MPI_Test(request_of(wire, slot), &over, MPI_STATUS_IGNORE), "MPI_Test"))
    slot->posted = !over;
}

static int mpi_caller(kerf_wire *wire) {
  const mpi_wire *mpi = (mpi_wire *)wire;
  MPI_Status envelope;
  int there = 0;
  bool works = MPI_Iprobe(MPI_ANY_SOURCE, mpi->tag, mpi->comm, &there, &envelope) == MPI_SUCCESS;
  return works && there ? envelope.MPI_SOURCE - mpi->first_rank : -1;
}

static bool mpi_close(kerf_wire *wire) {
  bool all_over = true;
  for (size_t i = 0; i < wire->slot_count; i++) {
    if (!wire->slots[i].posted) continue;
    MPI_Request *request = request_of(wire, &wire->slots[i]);
    if (*request == MPI_REQUEST_NULL) continue;
    if (wire->slots[i].receiving) MPI_Cancel(request);
    int over = 0;
    MPI_Test(request, &over, MPI_STATUS_IGNORE);
    if (!over) MPI_Request_free(request);
    all_over = all_over && over;
  }
  kerf_free(((mpi_wire *)wire)->requests);
  return all_over;
}

static const kerf_wire_ops mpi_ops = {
    .caller = mpi_caller, .post = mpi_post, .test = mpi_test, .close = mpi_close};

kerf_status kerf_mpi_open(MPI_Comm comm, int first_rank, int size, int tag, size_t capacity,
                          kerf_transport **out) {
  mpi_wire *mpi = kerf_alloc_zeroed(sizeof *mpi);
  if (!mpi) return kerf_out_of_memory();
  mpi->comm = comm;
  mpi->tag = tag;
  mpi->first_rank = first_rank;
  int depth = capacity < KERF_MIN_CAPACITY ? HEARTBEAT_DEPTH : KERF_WIRE_DEPTH;
  kerf_status status = kerf_wire_init(&mpi->wire, &mpi_ops, size, capacity, depth);
  if (!status) mpi->requests = kerf_alloc(mpi->wire.slot_count * sizeof(MPI_Request));
  if (!mpi->requests) {
    kerf_transport_destroy(&mpi->wire.transport);
    return kerf_status_first(status, kerf_out_of_memory());
  }
  *out = &mpi->wire.transport;
  return NULL;
}
