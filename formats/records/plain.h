// Telling plain lines from JSONL and tables that came without a telling name, as through a pipe.
#ifndef KERF_FORMATS_RECORDS_PLAIN_H
#define KERF_FORMATS_RECORDS_PLAIN_H

#include "formats/records/rows.h"

// Looks at the first lines, and leaves them unread. If they have fields, the error names the
// options that settle it. It waits for a second line only if the first could be a record. Call it
// under a guard.
KERF_MUST_USE kerf_status kerf_require_plain_lines(kerf_rows *rows);

#endif
