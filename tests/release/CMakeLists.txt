warpsolve_add_test(release_cpp_test UNOPTIMISED SOURCES cpp_test.cpp LIBRARIES warpsolve::warpsolve)

enable_language(C)
add_executable(release_c_test c_test.c)
warpsolve_configure(release_c_test)
set_target_properties(release_c_test PROPERTIES C_STANDARD 11)
target_compile_options(release_c_test PRIVATE -O0)
target_link_libraries(release_c_test PRIVATE warpsolve::warpsolve m)
add_test(NAME Release.c_test COMMAND release_c_test)

find_program(WARPSOLVE_TEST_PYTHON python3 HINTS /usr/bin)
set(modules command_line_test files_test iterates_test)
if(TARGET warpsolve-load)  # It is built wherever the service is.
  list(APPEND modules service_test)
endif()
set(environment WARPSOLVE_PROGRAM=$<TARGET_FILE:warpsolve_cli> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/service)
foreach(module IN LISTS modules)
  add_test(NAME Release.${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND sh -c "\"$0\" -c 'import scipy' || exit 77; exec \"$0\" -B -m unittest ${module}"
                   ${WARPSOLVE_TEST_PYTHON})
  set_tests_properties(Release.${module} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()

if(WARPSOLVE_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME Release.package_test COMMAND ${Python_EXECUTABLE} -B -m pytest -q package_test.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Release.package_test PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/package)
endif()
