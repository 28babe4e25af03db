add_executable(warpsolve-mpi main.cpp)
warpsolve_configure(warpsolve-mpi)
target_link_libraries(warpsolve-mpi PRIVATE warpsolve_mpi warpsolve_solve_command)
