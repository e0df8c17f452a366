// The declarations of this header as they were released. Never change them.
#ifndef KERF_KERF_MPI_H
#define KERF_KERF_MPI_H
#include <mpi.h>

#include "kerf/kerf.h"
#ifdef __cplusplus
extern "C" {
#endif
kerf_status kerf_session_create_mpi(MPI_Comm comm, const kerf_session_options *options,
                                    kerf_session **out);
kerf_status kerf_session_create_fortran(MPI_Fint comm, const kerf_session_options *options,
                                        kerf_session **out);
kerf_status kerf_session_create_within(kerf_session *whole, MPI_Comm comm,
                                       const kerf_session_options *options, kerf_session **out);
#ifdef __cplusplus
}
#endif
#endif
