# A consumer of a sanitized library would need the sanitizer's flags.
if(WARPSOLVE_SANITIZE)
  return()
endif()
add_test(NAME Package.installed
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh installed ${PROJECT_BINARY_DIR})
set_tests_properties(Package.installed PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
