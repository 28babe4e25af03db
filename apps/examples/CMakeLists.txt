add_executable(cone_least_squares cone_least_squares.cpp)
warpsolve_configure(cone_least_squares)
target_link_libraries(cone_least_squares PRIVATE warpsolve)

add_executable(ct_reconstruction ct_reconstruction.cpp)
warpsolve_configure(ct_reconstruction)
target_link_libraries(ct_reconstruction PRIVATE warpsolve)

enable_language(C)
add_executable(fit_line fit_line.c)
warpsolve_configure(fit_line)
target_link_libraries(fit_line PRIVATE warpsolve::warpsolve)

if(WARPSOLVE_HAS_CUDA)
  add_executable(deblur deblur.cu)
  warpsolve_configure(deblur)
  target_link_libraries(deblur PRIVATE warpsolve::warpsolve)
endif()

if(WARPSOLVE_HAS_MPI)
  add_executable(mpi_rows mpi_rows.cpp)
  warpsolve_configure(mpi_rows)
  target_link_libraries(mpi_rows PRIVATE warpsolve::mpi)
endif()
