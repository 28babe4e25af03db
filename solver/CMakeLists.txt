add_library(warpsolve STATIC
  agreement.cpp column.cpp devices.cpp group.cpp line_scales.cpp method_choice.cpp operand_checks.cpp option_table.cpp options.cpp
  prepared_matrix.cpp solve.cpp solver.cpp spectrum.cpp summary.cpp term_loader.cpp warnings.cpp engines/factory.cpp)
warpsolve_configure(warpsolve)
target_include_directories(warpsolve PUBLIC include)
set_source_files_properties(devices.cpp PROPERTIES COMPILE_DEFINITIONS WARPSOLVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpsolve PUBLIC warpsolve_core warpsolve_io PRIVATE warpsolve_cpu)
add_subdirectory(engines)
add_subdirectory(verify)
add_subdirectory(cones)
if(WARPSOLVE_HAS_MPI)
  add_subdirectory(mpi)
endif()
add_subdirectory(assembly)
