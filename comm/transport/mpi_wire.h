// The transport over MPI's nonblocking sends and receives.
#ifndef KERF_COMM_TRANSPORT_MPI_WIRE_H
#define KERF_COMM_TRANSPORT_MPI_WIRE_H

#include <mpi.h>

#include "comm/transport/transport.h"

// Under Open MPI's eager limit for TCP. A larger message stalls between calls to the library, and
// two ranks that swap such messages get half the rate of the link.
enum { KERF_MPI_CAPACITY = 32768 };

// Its peers are `size` consecutive ranks of `comm`. Transports that share a rank differ in `tag`.
KERF_MUST_USE kerf_status kerf_mpi_open(MPI_Comm comm, int first_rank, int size, int tag,
                                        size_t capacity, kerf_transport **out);
// NULL for MPI_SUCCESS.
KERF_MUST_USE kerf_status kerf_mpi_status(int result, const char *call);

#endif
