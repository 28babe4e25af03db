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

TEST(HostAssembly, ABlockKeepsATemporaryMatrixAlive) {
  HostAssembler assembler;
  std::vector<ScaledRows<float>> blocks;
  for (const double factor : {2, 3}) blocks.emplace_back(assembler.gradient<float>(Grid(2)), factor);
  EXPECT_EQ(assembler.stack_rows(blocks).values, (std::vector<float>{-2, 2, -3, 3}));
}

TEST(HostAssembly, GridLoopsNest) {
  HostAssembler assembler({.threads = 3});
  const auto inner = [&](GridIndex<1> at) {
    return at[0] % 512 == 0 ? transform_reduce(assembler, Grid(5000), Reduce::sum, [](auto) { return 1.0; })
                            : 0;
  };
  EXPECT_EQ(transform_reduce(assembler, Grid(8192), Reduce::sum, inner), 16 * 5000);
}

template <class Real>
void expect_own_magnitudes_keep() {
  HostAssembler assembler({.threads = 1});
  for (int k = 1; k < 500; ++k) {
    const std::array z{std::polar<Real>(static_cast<Real>(k) / 7, static_cast<Real>(k))};
    EXPECT_EQ(assembler.from_dense(1, 1, z, std::abs(z[0])).nnz(), 1) << z[0];
  }
}

TEST(HostAssembly, AComplexEntryReachesItsOwnMagnitude) {
  expect_own_magnitudes_keep<float>();
  expect_own_magnitudes_keep<double>();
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
