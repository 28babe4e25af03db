find_package(nlohmann_json REQUIRED)

# The work is the program's, not the test's.
warpsolve_add_test(cli_test UNOPTIMISED
  SOURCES barrier_test.cpp columns_test.cpp ct_example_test.cpp drop_below_test.cpp
          methods_test.cpp other_commands_test.cpp program.cpp
          report_test.cpp solve_test.cpp terms_test.cpp
  LIBRARIES warpsolve_report nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE WARPSOLVE_CT_EXAMPLE="$<TARGET_FILE:ct_reconstruction>")
add_dependencies(cli_test warpsolve_cli ct_reconstruction)

# The system's Python comes first, as that is the one for which ./run installs SciPy.
find_program(WARPSOLVE_TEST_PYTHON python3 HINTS /usr/bin)
foreach(module imaging_test numpy_files_test plots_test)
  add_test(NAME Python.${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND sh -c "\"$0\" -c 'import scipy' || exit 77; exec \"$0\" -B -m unittest ${module}"
                   ${WARPSOLVE_TEST_PYTHON})
  set_tests_properties(Python.${module} PROPERTIES SKIP_RETURN_CODE 77
                                                   ENVIRONMENT WARPSOLVE_PROGRAM=$<TARGET_FILE:warpsolve_cli>)
endforeach()
