find_path(HYPRE_INCLUDE_DIR HYPRE.h PATH_SUFFIXES hypre)
find_library(HYPRE_LIBRARY HYPRE)
if(NOT HYPRE_INCLUDE_DIR OR NOT HYPRE_LIBRARY OR NOT WARPSOLVE_HAS_MPI)
  message(STATUS "warpsolve-bench-hypre is left out: it needs hypre and MPI")
  return()
endif()

add_executable(warpsolve-bench-hypre main.cpp)
warpsolve_configure(warpsolve-bench-hypre)
target_include_directories(warpsolve-bench-hypre SYSTEM PRIVATE ${HYPRE_INCLUDE_DIR})
target_link_libraries(warpsolve-bench-hypre PRIVATE
  warpsolve_io ${HYPRE_LIBRARY} MPI::MPI_CXX nlohmann_json::nlohmann_json)
