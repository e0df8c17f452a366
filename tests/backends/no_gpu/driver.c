// As much of CUDA's driver as cuDNN needs to finish a plan: it takes any kernel, and runs none.
// The toolkit's stub has the rest.
static char handle;

unsigned cuLibraryLoadData(void **library);
unsigned cuLibraryGetKernel(void **kernel);
unsigned cuLibraryUnload(void);

unsigned cuLibraryLoadData(void **library) {
  *library = &handle;
  return 0;
}

unsigned cuLibraryGetKernel(void **kernel) { return cuLibraryLoadData(kernel); }

unsigned cuLibraryUnload(void) { return 0; }
