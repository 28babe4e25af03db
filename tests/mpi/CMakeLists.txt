add_executable(mpi_test main.cpp reading_test.cpp solver_test.cpp)
warpsolve_configure_test(mpi_test EIGEN)
target_link_libraries(mpi_test PRIVATE warpsolve_mpi warpsolve_test_support)

# Open MPI 4's and 5's ways to allow root and more ranks than cores. It frees little at exit.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe ASAN_OPTIONS=detect_leaks=0
                WARPSOLVE_PROGRAM=$<TARGET_FILE:warpsolve_cli> WARPSOLVE_MPIRUN=${MPIEXEC_EXECUTABLE})
function(warpsolve_add_mpi_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # Ranks poll, and so crawl beside another test.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" RUN_SERIAL ON TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()

foreach(ranks 1 2 3 5)
  warpsolve_add_mpi_test(Mpi.Library.${ranks} ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:mpi_test> cpu)
endforeach()
if(WARPSOLVE_HAS_CUDA)
  foreach(ranks 1 3)
    warpsolve_add_mpi_test(Gpu.Mpi.${ranks} ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:mpi_test> cuda)
  endforeach()
endif()
warpsolve_add_mpi_test(Mpi.Program sh -c "\"$0\" -c 'import scipy' || exit 77 && exec \"$0\" -B -m unittest program_test"
                       ${WARPSOLVE_TEST_PYTHON})
