find_package(CLI11 REQUIRED)

# What warpsolve-mpi shares.
add_library(warpsolve_solve_command STATIC
  advice.cpp command.cpp console.cpp paths.cpp program.cpp solve.cpp watcher.cpp)
warpsolve_configure(warpsolve_solve_command)
target_link_libraries(warpsolve_solve_command PUBLIC warpsolve_inputs PRIVATE CLI11::CLI11)

add_executable(warpsolve_cli barrier.cpp convert.cpp generate.cpp info.cpp main.cpp serve.cpp)
warpsolve_configure(warpsolve_cli)
set_target_properties(warpsolve_cli PROPERTIES OUTPUT_NAME warpsolve)
target_link_libraries(warpsolve_cli PRIVATE warpsolve_solve_command warpsolve_service warpsolve_workloads)
# The argument parser runs once, and compiles much faster so.
set_source_files_properties(program.cpp PROPERTIES COMPILE_OPTIONS -O0)
