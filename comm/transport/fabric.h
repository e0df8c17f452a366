// Loading libfabric, and finding a provider.
//
// It is not linked: some builds add 200 ms to every start, and install signal handlers.
#ifndef KERF_COMM_TRANSPORT_FABRIC_H
#define KERF_COMM_TRANSPORT_FABRIC_H

#include <rdma/fabric.h>

#include "base/status.h"

// The library's few real functions. All others are inline, and go through its objects.
typedef struct kerf_fabric {
  __typeof__(fi_getinfo) *getinfo;
  __typeof__(fi_freeinfo) *freeinfo;
  __typeof__(fi_dupinfo) *dupinfo;
  __typeof__(fi_fabric) *fabric;
  __typeof__(fi_strerror) *strerror;
} kerf_fabric;

KERF_MUST_USE kerf_status kerf_fabric_load(kerf_fabric *out);
// The first of the library's offers that suits. The caller passes it to `freeinfo`.
KERF_MUST_USE kerf_status kerf_fabric_choose(const kerf_fabric *library, bool spans_hosts,
                                             int ranks, struct fi_info **out);

#endif
