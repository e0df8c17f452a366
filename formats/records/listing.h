// The files of records that some paths stand for.
#ifndef KERF_FORMATS_RECORDS_LISTING_H
#define KERF_FORMATS_RECORDS_LISTING_H

#include "formats/records/records.h"

// Adds a file, a pipe or "-" as it is, and a folder's files of records by name, those of its own
// folders too. Names that start with `.` or `_` are left out, and so are those with no known
// suffix, unless the folder has no others and the options name a format. It refuses to read the
// folder `output`, which may be NULL. Call it under a guard.
KERF_MUST_USE kerf_status kerf_list_records(kerf_arena *arena, const kerf_records_options *options,
                                            const char *output, kerf_texts *paths);

#endif
