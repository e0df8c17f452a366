kerf_layer(backends kerf_compiler kerf_formats)
