// mpirun -n P mpi_test cpu|cuda|cusparse
#include <gtest/gtest.h>

#include <iostream>
#include <warpsolve/devices.hpp>

#include "tests/mpi/world.hpp"

int main(int argc, char** argv) {
  using namespace warpsolve;
  using warpsolve::testing::world;
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  GTEST_FLAG_SET(brief, true);
  ::testing::InitGoogleTest(&argc, argv);
  for (const Backend backend : {Backend::cuda, Backend::cusparse}) {
    if (argc > 1 && argv[1] == to_string(backend)) world.backend = backend;
  }
  int code = 77;
  if (world.backend == Backend::cpu || find_devices().supports(world.backend)) {
    code = RUN_ALL_TESTS();
  } else {
    std::cout << "skipped: " << find_devices().why_no_gpu << '\n';
  }
  MPI_Finalize();
  return code;
}
