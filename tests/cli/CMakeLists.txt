find_package(nlohmann_json REQUIRED)

warpsolve_add_test(cli_test SOURCES barrier_test.cpp other_commands_test.cpp program.cpp report_test.cpp solve_test.cpp
                   LIBRARIES warpsolve_report nlohmann_json::nlohmann_json)
# The work is the program's, not the test's.
target_compile_options(cli_test PRIVATE -O0)
add_dependencies(cli_test warpsolve_cli)
