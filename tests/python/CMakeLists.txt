find_package(Python REQUIRED COMPONENTS Interpreter)
foreach(module solver operands control preconditioners cones time_to_answer torch gpu)
  add_test(NAME Python.${module} COMMAND ${Python_EXECUTABLE} -B -m pytest -q test_${module}.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # pytest exits with 5 when a whole module is skipped.
  set_tests_properties(Python.${module} PROPERTIES SKIP_RETURN_CODE 5 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/package;WARPSOLVE_PROGRAM=$<TARGET_FILE:warpsolve_cli>")
endforeach()
