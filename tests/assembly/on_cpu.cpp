#include <warpsolve/devices.hpp>

#include "tests/assembly/grid_cases.hpp"

namespace warpsolve::testing {
namespace {

using Grids = AssemblyTest;

TEST_F(Grids, CoordinatesMatchDivisionAtAnySize) {
  for (int trial = 0; trial < 20000; ++trial) {
    const std::int64_t power = std::int64_t{1} << static_cast<unsigned>(between(1, 62));
    const std::int64_t inner = trial % 2 == 0 ? power + between(-1, 1) : between(1, power);
    const Grid grid(INT64_MAX / inner, inner);
    const std::int64_t edge = between(0, grid.extent(0) - 1) * inner;
    for (const std::int64_t position :
         {edge, edge + inner - 1, grid.size() - 1, between(0, grid.size() - 1)}) {
      const GridIndex<2> at = grid.index(position);
      ASSERT_EQ(at[0], position / inner) << position << " / " << inner;
      ASSERT_EQ(at[1], position % inner);
      ASSERT_EQ(grid.position(at.coordinates), position);
    }
  }
}

TEST_F(Grids, BadExtentsAreRefused) {
  EXPECT_FAILS(Grid(2, -1), "axis 1 of the grid has extent -1");
  EXPECT_FAILS(Grid(1U << 21U, 1U << 21U, 1U << 21U), "overflows 63 bits");
}

TEST(HostAssembly, TakesVectorsAsTheyAre) {
  HostAssembler assembler;
  std::vector<std::vector<double>> pieces{{1, 2}, {}, {3}};
  const auto segments = assembler.segments(pieces);
  std::vector<double> packed(3);
  assembler.pack(segments, packed);
  EXPECT_EQ(assembler.take_from_dense(1, 3, packed, 2).values, (std::vector<double>{2, 3}));
  assembler.unpack(packed, segments);
  EXPECT_EQ(pieces, (std::vector<std::vector<double>>{{1, 0}, {}, {0}}));
}

TEST(HostAssembly, MisuseIsRefused) {
  EXPECT_FAILS(HostAssembler({.device = 0}), "takes no CUDA device");
  EXPECT_FAILS(HostAssembler({.threads = -1}), "number of threads");
  if (find_devices().gpus.empty()) {
    EXPECT_FAILS(DeviceAssembler(), "needs a GPU");
  }
  HostAssembler assembler;
  EXPECT_FAILS(assembler.drop_below(DeviceCsrMatrix<float>{}, 1), "use a DeviceAssembler");
  const HostAssembler heir = std::move(assembler);
  EXPECT_FAILS(assembler.zeros<float>(1), "moved from");  // NOLINT(bugprone-use-after-move)
}

}  // namespace
}  // namespace warpsolve::testing
