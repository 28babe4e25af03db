# What users link and install: one shared library, which carries the CUDA runtime and so needs no nvcc.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(public_folders kernels/core/include io/include solver/include apps/c_api/include)
list(TRANSFORM public_folders PREPEND ${PROJECT_SOURCE_DIR}/)

function(warpsolve_share target file_name exported_name)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  warpsolve_configure(${target})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions)
  if(NOT WARPSOLVE_SANITIZE)  # Clang leaves a sanitizer's symbols to the program.
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  # The C++ structures may grow in a minor release.
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} EXPORT_NAME ${exported_name} LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH_USE_LINK_PATH ON
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

add_library(warpsolve_shared SHARED $<TARGET_OBJECTS:warpsolve_c>)
add_library(warpsolve::warpsolve ALIAS warpsolve_shared)
warpsolve_share(warpsolve_shared warpsolve warpsolve)
# A project in C or Fortran alone would refuse a C++ feature.
target_compile_features(warpsolve_shared INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
target_include_directories(warpsolve_shared INTERFACE "$<BUILD_INTERFACE:${public_folders}>")
target_link_libraries(warpsolve_shared PRIVATE
  -Wl,--whole-archive warpsolve warpsolve_io warpsolve_verify -Wl,--no-whole-archive)

install(TARGETS warpsolve_shared EXPORT warpsolve INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(folder IN LISTS public_folders)
  install(DIRECTORY ${folder}/ TYPE INCLUDE)
endforeach()
foreach(program warpsolve_cli warpsolve-mpi)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program})
  endif()
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpsolve)
install(EXPORT warpsolve NAMESPACE warpsolve:: FILE warpsolveTargets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(warpsolveConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/warpsolveConfig.cmake ${PROJECT_BINARY_DIR}/warpsolveConfigVersion.cmake
        DESTINATION ${config_folder})

# A library of its own, so that nothing else links MPI.
if(WARPSOLVE_HAS_MPI)
  add_library(warpsolve_mpi_shared SHARED $<TARGET_OBJECTS:warpsolve_mpi>)
  add_library(warpsolve::mpi ALIAS warpsolve_mpi_shared)
  warpsolve_share(warpsolve_mpi_shared warpsolve_mpi mpi)
  set_target_properties(warpsolve_mpi_shared PROPERTIES INSTALL_RPATH $ORIGIN)
  target_include_directories(warpsolve_mpi_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/solver/mpi/include>)
  target_link_libraries(warpsolve_mpi_shared PUBLIC warpsolve_shared MPI::MPI_CXX PRIVATE fmt::fmt
                        $<$<BOOL:${WARPSOLVE_HAS_CUDA}>:CUDA::cudart_static>)
  install(TARGETS warpsolve_mpi_shared EXPORT warpsolve_mpi)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/solver/mpi/include/ TYPE INCLUDE)
  install(EXPORT warpsolve_mpi NAMESPACE warpsolve:: FILE warpsolveMpiTargets.cmake DESTINATION ${config_folder})
endif()

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/warpsolve.pc.in warpsolve.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/warpsolve.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
