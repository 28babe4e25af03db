// What only a GPU has: streams, graphs, pointers that may be misplaced, and its own memory.
#include <thread>

#include "tests/assembly/oracles.hpp"
#include "tests/assembly/place.hpp"

namespace warpsolve::testing {
namespace {

using DeviceAssembly = AssemblyTest;

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  require_success(cudaMemGetInfo(&free, &total));
  return free;
}

TEST_F(DeviceAssembly, MisplacedArraysAreRefused) {
  std::vector<float> on_the_host(4);
  const DeviceSpan wrong(on_the_host.data(), 4);
  EXPECT_FAILS(assembler.from_dense(2, 2, wrong, 1), "points to host memory");
  EXPECT_FAILS(assembler.fill(wrong, 1), "points to host memory");
  EXPECT_FAILS(assembler.segments(std::vector{wrong}),
               "buffer 0: it is a DeviceSpan, but points to host memory");
  EXPECT_FAILS(assembler.count_values(Held(on_the_host, 2).span()), "not aligned to 4 bytes");
  EXPECT_FAILS(assembler.drop_below(CsrMatrix<float>{}, 1), "use a HostAssembler");
  EXPECT_FAILS(DeviceAssembler({.device = 999}), "999");
}

// An allocation, a wait, or work on another stream would each spoil the capture.
TEST_F(DeviceAssembly, CopiesAreOneLaunchEachAndCanBeCaptured) {
  const Held first(std::vector<double>{1, 2, 3});
  const Held second(std::vector<double>{4});
  const Held packed(std::vector<double>(4));
  const auto segments = assembler.segments(std::vector{first.span(), second.span()});
  require_success(cudaStreamBeginCapture(test_stream(), cudaStreamCaptureModeGlobal));
  assembler.pack(segments, packed.span());
  assembler.fill(DeviceSpan(packed.data() + 2, 2), 9);
  assembler.unpack(packed.span(), segments);
  cudaGraph_t graph = nullptr;
  require_success(cudaStreamEndCapture(test_stream(), &graph));
  std::size_t nodes = 0;
  require_success(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 3);
  cudaGraphExec_t instance = nullptr;
  require_success(cudaGraphInstantiate(&instance, graph, 0));
  require_success(cudaGraphLaunch(instance, test_stream()));
  EXPECT_EQ(first.read(), (std::vector<double>{1, 2, 9}));
  EXPECT_EQ(second.read(), std::vector<double>{9});
  cudaGraphExecDestroy(instance);
  cudaGraphDestroy(graph);
}

TEST_F(DeviceAssembly, DestructorsSpareAnotherThreadsCapture) {
  const Held dense(std::vector<float>{1, 0, 2, 3});
  auto other = std::make_unique<DeviceAssembler>();
  std::optional matrix(other->from_dense(2, 2, dense.span(), 0));
  require_success(cudaStreamBeginCapture(test_stream(), cudaStreamCaptureModeThreadLocal));
  assembler.fill(dense.span(), 9);
  std::jthread([&] {
    other.reset();
    matrix.reset();
  }).join();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(test_stream(), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
}

// The sample that sizes the output seldom sees the start of its stretches, which here are the rows.
TEST_F(DeviceAssembly, AnOutputThatWasGuessedTooSmallIsMadeAgain) {
  constexpr int rows = 16384;
  constexpr int cols = 128;
  const std::vector<float> edge = random_values<float>(8 * rows);
  std::vector<float> values(rows * cols);
  for (int i = 0; i < rows; ++i) std::copy_n(&edge[8 * i], 8, &values[i * cols]);
  EXPECT_TRUE(same_matrix(assembler.from_dense(rows, cols, Held(values).span(), 0.125),
                          oracle::from_dense(rows, cols, values, 0.125)));
}

template <class T>
class LongRuns : public AssemblyTest {};
TYPED_TEST_SUITE(LongRuns, Scalars);

// Only in a large and mostly empty array does a warp take more elements than its shared memory holds.
TYPED_TEST(LongRuns, ClumpsOverflowTheStage) {
  constexpr std::int64_t cols = 1009;
  constexpr std::int64_t rows = 80000 / sizeof(TypeParam);
  constexpr int longest = 9000;
  const auto clump = this->template random_values<TypeParam>(longest);
  std::vector<TypeParam> values(rows * cols);
  for (int k = 0; k < 60; ++k) {
    std::copy_n(clump.begin(), this->between(1, longest), &values[this->between(0, rows * cols - longest)]);
  }
  std::ranges::copy(clump, values.end() - longest);
  const Held dense(values, alignof(TypeParam));
  EXPECT_TRUE(same_matrix(this->assembler.from_dense(rows, cols, dense.span(), 0.0625),
                          oracle::from_dense(rows, cols, values, 0.0625)));
}

TEST(DeviceResults, OutliveTheirAssemblerAndItsStream) {
  cudaStream_t stream = nullptr;
  require_success(cudaStreamCreate(&stream));
  const auto d = DeviceAssembler({.stream = stream}).gradient<double>(Grid(30, 20));
  require_success(cudaStreamDestroy(stream));
  EXPECT_TRUE(same_matrix(DeviceAssembler().drop_below(d, 0), oracle::gradient({30, 20}, {})));
}

TEST(LargeMemory, IsGivenBackAndItsLackIsSurvived) {
  const std::size_t before = free_device_bytes();
  {
    DeviceAssembler assembler;
    const auto most = static_cast<std::int64_t>(before / 10 * 6);
    const auto held = assembler.zeros<std::uint8_t>(most);
    EXPECT_FAILS(assembler.zeros<std::uint8_t>(most), "out of device memory", ErrorKind::memory);
    EXPECT_EQ(assembler.laplacian<float>(Grid(100)).nnz(), 298);
  }
  EXPECT_GT(free_device_bytes(), before / 10 * 9);
}

}  // namespace
}  // namespace warpsolve::testing
