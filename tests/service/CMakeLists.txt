if(NOT TARGET warpsolve-load)
  add_test(NAME Service.SaysThatItIsAbsent COMMAND warpsolve_cli serve)
  set_tests_properties(Service.SaysThatItIsAbsent PROPERTIES PASS_REGULAR_EXPRESSION "this build lacks the service")
  return()
endif()

# The program, relinked with a device that fails on demand.
find_package(CLI11 REQUIRED)
add_executable(warpsolve_failing_device failing_device.cpp $<TARGET_OBJECTS:warpsolve_cli>)
warpsolve_configure_test(warpsolve_failing_device)
get_target_property(libraries warpsolve_cli LINK_LIBRARIES)
target_link_libraries(warpsolve_failing_device PRIVATE ${libraries})
set(solve_symbol
    _ZN9warpsolve6detail5solveERNS0_14PreparedMatrixERKNS_5SetupERKNS0_7SystemsERKNS_12SolveOptionsESt4spanINS_7SummaryELm18446744073709551615EE)
target_compile_definitions(warpsolve_failing_device PRIVATE SOLVE_SYMBOL="${solve_symbol}")
target_link_options(warpsolve_failing_device PRIVATE LINKER:--wrap=${solve_symbol})

set(environment WARPSOLVE_PROGRAM=$<TARGET_FILE:warpsolve_cli> WARPSOLVE_SANITIZE=${WARPSOLVE_SANITIZE})
foreach(module access_test imaging_test limits_test protocol_test routes_test sharing_test stopping_test store_test)
  add_test(NAME Service.${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND sh -c "\"$0\" -c 'import scipy' || exit 77; exec \"$0\" -B -m unittest ${module}"
                   ${WARPSOLVE_TEST_PYTHON})
  set_tests_properties(Service.${module} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()
