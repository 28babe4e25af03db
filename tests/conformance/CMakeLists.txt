find_package(nlohmann_json REQUIRED)

add_library(warpsolve_conformance OBJECT
  many.cpp methods.cpp pitfalls.cpp published.cpp scales.cpp shapes.cpp statuses.cpp terms.cpp)
warpsolve_configure_test(warpsolve_conformance)
target_link_libraries(warpsolve_conformance PUBLIC warpsolve_test_support warpsolve_workloads nlohmann_json::nlohmann_json)

# Registered in a few groups, not one by one, so that the oracles' answers are computed once.
add_executable(test_conformance on_cpu.cpp)
warpsolve_configure_test(test_conformance)
target_link_libraries(test_conformance PRIVATE warpsolve_conformance warpsolve_cpu GTest::gtest_main)
add_test(NAME Cpu.Conformance COMMAND test_conformance --gtest_brief --gtest_filter=*/Conformance.*)
add_test(NAME Cpu.Published COMMAND test_conformance --gtest_brief --gtest_filter=*/Published*)
set_tests_properties(Cpu.Published PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED \\] [0-9]+ test[^F]*$")
