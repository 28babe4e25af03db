find_package(CLI11 REQUIRED)

add_executable(warpsolve_cli
  advice.cpp barrier.cpp command.cpp console.cpp convert.cpp generate.cpp info.cpp main.cpp
  paths.cpp serve.cpp solve.cpp watcher.cpp)
warpsolve_configure(warpsolve_cli)
set_target_properties(warpsolve_cli PROPERTIES OUTPUT_NAME warpsolve)
target_link_libraries(warpsolve_cli PRIVATE warpsolve warpsolve_inputs warpsolve_service warpsolve_workloads CLI11::CLI11)
# These run once, and compile much faster so.
set_source_files_properties(barrier.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O0)
