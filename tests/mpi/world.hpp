// Every rank runs every test. None may leave one early, so they use EXPECT and not ASSERT.
#pragma once

#include <warpsolve/mpi.hpp>

namespace warpsolve::testing {

struct World {
  int rank = 0;
  int size = 1;
  Backend backend = Backend::cpu;

  [[nodiscard]] bool is_last() const { return rank == size - 1; }
};

inline World world;

}  // namespace warpsolve::testing
