// The files that the command line names as inputs. They are guarded from the start, even those that
// this run turns out not to open, as the first state of a training run that resumes.
#ifndef KERF_LAUNCH_OPTIONS_NAMED_FILES_H
#define KERF_LAUNCH_OPTIONS_NAMED_FILES_H

#include "launch/cli.h"

// Collective.
KERF_MUST_USE kerf_status kerf_guard_named_files(kerf_cli *cli);
// Lets --output replace a file of --state that it loses nothing of: the run rewrites each of the
// file's tensors, and no other option names the file. `data` holds the texts of --data.
KERF_MUST_USE kerf_status kerf_allow_state_as_output(kerf_cli *cli, const kerf_texts *data);

#endif
