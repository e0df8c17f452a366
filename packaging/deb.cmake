# `cpack` in the build folder makes a Debian package.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The kerf maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs one model across many devices and machines")
set(CPACK_PACKAGE_DESCRIPTION
    "kerf splits a neural network over the ranks of an MPI job. This package has the\nprogram, the C library with its headers, and the Fortran module.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# dpkg-shlibdeps finds what is linked. The rest is mpirun, and what kerf loads when it is asked to.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
get_target_property(mpi_libraries MPI::MPI_C INTERFACE_LINK_LIBRARIES)
if(mpi_libraries MATCHES mpich)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
  set(mpi_headers libmpich-dev)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
  set(mpi_headers libopenmpi-dev)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "${mpi_headers}, libfabric1, ocl-icd-libopencl1 | libopencl1, libcurl4, libarchive13, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "opencl-icd, libcuda1, libnvrtc12 | libnvrtc11.2, libcublas12 | libcublas11, libdlpack-dev")
include(CPack)
