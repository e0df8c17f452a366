#include "comm/transport/fabric.h"

#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <stdlib.h>
#include <string.h>

#include "comm/transport/transport.h"

// POSIX lets the result of dlsym be a function, which ISO C has no cast for.
static bool look_up(void *handle, const char *name, void *function_pointer) {
  void *symbol = dlsym(handle, name);
  memcpy(function_pointer, &symbol, sizeof symbol);
  return symbol != NULL;
}

kerf_status kerf_fabric_load(kerf_fabric *out) {
  // Else the PSM library, which libfabric may pull in, turns fatal signals into exit status 1.
  if (!getenv("IPATH_NO_BACKTRACE")) setenv("IPATH_NO_BACKTRACE", "1", 0);
  // Never closed, since providers leave handlers and threads behind.
  void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle && look_up(handle, "fi_getinfo", &out->getinfo) &&
      look_up(handle, "fi_freeinfo", &out->freeinfo) &&
      look_up(handle, "fi_dupinfo", &out->dupinfo) && look_up(handle, "fi_fabric", &out->fabric) &&
      look_up(handle, "fi_strerror", &out->strerror))
    return NULL;
  return KERF_ERROR(KERF_UNSUPPORTED, "transport 'ofi' needs libfabric: %s", dlerror());
}

// States all that kerf can live with, so that providers that make demands are offered too.
static void describe_needs(struct fi_info *hints, bool spans_hosts) {
  hints->ep_attr->type = FI_EP_RDM;
  hints->caps = FI_TAGGED | (spans_hosts ? FI_LOCAL_COMM | FI_REMOTE_COMM : 0);
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
}

static bool suits(const struct fi_info *offer, bool spans_hosts) {
  // The deprecated sockets provider is too slow to finish anything.
  if (strcmp(offer->fabric_attr->prov_name, "sockets") == 0) return false;
  const char *domain = offer->domain_attr->name;
  if (spans_hosts && domain && strcmp(domain, "lo") == 0) return false;
  return offer->ep_attr->max_msg_size >= sizeof(kerf_packet) + KERF_MIN_CAPACITY;
}

kerf_status kerf_fabric_choose(const kerf_fabric *library, bool spans_hosts, int ranks,
                               struct fi_info **out) {
  struct fi_info *hints = library->dupinfo(NULL), *offers = NULL;
  if (!hints) return kerf_out_of_memory();
  describe_needs(hints, spans_hosts);
  int result = library->getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &offers);
  // A receive stays posted for each rank, and a provider gives a longer queue only if it is asked.
  if (result == 0 && offers->rx_attr->size < (size_t)ranks) {
    library->freeinfo(offers);
    offers = NULL;
    hints->rx_attr->size = (size_t)ranks;
    result = library->getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &offers);
  }
  library->freeinfo(hints);
  if (result != 0 && result != -FI_ENODATA)
    return KERF_ERROR(KERF_COMM, "fi_getinfo failed: %s", library->strerror(-result));
  const struct fi_info *offer = offers;
  while (offer && !suits(offer, spans_hosts)) offer = offer->next;
  bool found = offer != NULL;
  *out = found ? library->dupinfo(offer) : NULL;
  if (offers) library->freeinfo(offers);
  if (found) return *out ? NULL : kerf_out_of_memory();
  const char *asked = getenv("FI_PROVIDER");
  return KERF_ERROR(KERF_UNSUPPORTED,
                    "libfabric has no provider%s%s with reliable tagged messages%s; "
                    "'fi_info -t FI_EP_RDM -c FI_TAGGED' lists what there is",
                    asked ? " for FI_PROVIDER=" : "", asked ? asked : "",
                    spans_hosts ? " between hosts" : "");
}
