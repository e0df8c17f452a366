// Turning a model's hf: name into a folder.
#ifndef KERF_LAUNCH_DOWNLOAD_H
#define KERF_LAUNCH_DOWNLOAD_H

#include "launch/cli.h"

// Collective. If the command's model is such a name, puts its folder in the cache in its place.
KERF_MUST_USE kerf_status kerf_cli_download_model(kerf_cli *cli);

#endif
