find_package(CLI11 REQUIRED)

add_executable(warpsolve-load main.cpp)
warpsolve_configure(warpsolve-load)
target_compile_options(warpsolve-load PRIVATE -O1)  # Its time goes to system calls.
target_link_libraries(warpsolve-load PRIVATE warpsolve_io Boost::headers CLI11::CLI11)
