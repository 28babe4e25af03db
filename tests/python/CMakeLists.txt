find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "Python.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q ${file}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # pytest exits with 5 when a whole module is skipped.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 5 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/package;WARPSOLVE_PROGRAM=$<TARGET_FILE:warpsolve_cli>")
endforeach()
