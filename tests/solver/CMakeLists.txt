warpsolve_add_test(solver_test SOURCES solver_test.cpp LIBRARIES warpsolve_test_support)

# Each case must stop the compiler with a message that matches.
function(warpsolve_refuses case message)
  add_test(NAME DoesNotCompile.${case}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DCASE_${case}
                   -I${PROJECT_SOURCE_DIR}/kernels/core/include -I${PROJECT_SOURCE_DIR}/solver/include
                   ${CMAKE_CURRENT_SOURCE_DIR}/mismatches.cpp)
  set_tests_properties(DoesNotCompile.${case} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

set(names_both "complex<float>.*float.*error[^\n]*differs from the solver's|error[^\n]*differs from the solver's.*complex<float>, float")
warpsolve_refuses(REAL_RHS "${names_both}")
warpsolve_refuses(REAL_DEVICE_RHS "${names_both}")
warpsolve_refuses(REAL_MATRIX "${names_both}")
warpsolve_refuses(REAL_VERIFIED_RHS "${names_both}")
warpsolve_refuses(CONST_SOLUTION "error[^\n]*output operand must not be const")
warpsolve_refuses(RAW_POINTER "error[^\n]*Wrap a pointer to GPU memory")
warpsolve_refuses(MIXED_MEMORY "error[^\n]*all on the host or all on the device")
# With no case chosen it compiles, so each refusal is that case's doing.
add_library(mismatches OBJECT mismatches.cpp)
warpsolve_configure_test(mismatches)
target_link_libraries(mismatches PRIVATE warpsolve)
