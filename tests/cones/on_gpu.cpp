// The suite reaches the GPU through host arrays. These tests add device memory and streams.
#include <thread>

#include "tests/cones/samples.hpp"
#include "tests/gpu/device_array.hpp"

namespace warpsolve::testing {

ConeOptions options_under_test() { return {.backend = Backend::cuda}; }

namespace {

using Flat = std::vector<double>;

/// The operations chained through memory, as a solver's iteration would be.
void iterate(Cones<double>& cones, auto x, auto v, auto w, auto out, auto totals) {
  cones.shift_inside(x, 30);
  cones.fill_identity(w);
  cones.nt_scaling(x, w, w, out);
  cones.squared_scaling_product(w, v, out);
  cones.hessian_product(x, out, out);
  cones.inverse_hessian_product(x, out, out);
  cones.jordan_divide(x, out, out);
  cones.jordan_product(out, x, out);
  cones.project(out, w);
  cones.barrier_along(x, v, Flat{0, 0.01, 1000}, totals);
}

class DeviceCones : public ::testing::Test {
 protected:
  static cudaStream_t make_stream() {
    cudaStream_t made = nullptr;
    require_success(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
  }

  void queue() {
    iterate(gpu, x.span(), v.span(), w.span(), out.span(), DeviceSpan(numbers.data(), 3));
    gpu.max_step(x.span(), v.span(), {numbers.data() + 3, 1});
    gpu.margin(v.span(), {numbers.data() + 4, 1});
    gpu.barrier(x.span(), {.gradient = out.span()}, barrier.span());
  }

  void expect_the_cpu_results() {
    require_success(cudaStreamSynchronize(stream.get()));
    Flat host_x = host_v;
    Flat host_w = cpu.blank();
    Flat host_out = cpu.blank();
    Flat totals(3);
    iterate(cpu.cones, std::span(host_x), std::span(host_v), std::span(host_w), std::span(host_out),
            std::span(totals));
    const Flat found = numbers.download();
    EXPECT_NEAR(found[0], totals[0], 1e-11);
    EXPECT_NEAR(found[1], totals[1], 1e-11);
    EXPECT_EQ(found[2], infinity);
    EXPECT_NEAR(found[3], cpu.cones.max_step(host_x, host_v), 1e-12);
    EXPECT_NEAR(found[4], cpu.cones.margin(host_v), 1e-12);
    EXPECT_NEAR(barrier.download()[0].total, cpu.cones.barrier(host_x, {.gradient = host_out}).total, 1e-11);
    EXPECT_LE(cpu.error(w.download(), host_w), 1e-12);
    EXPECT_LE(cpu.error(out.download(), host_out), 1e-12);
  }

  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream{make_stream(), cudaStreamDestroy};
  Sample<double> cpu{every_kind_of_size(), {.backend = Backend::cpu}};
  Cones<double> gpu{every_kind_of_size(), {.stream = stream.get()}};
  Flat host_v = cpu.random();
  DeviceArray<double> x{host_v, sizeof(double)};
  DeviceArray<double> v{host_v};
  DeviceArray<double> w{cpu.blank(), 3 * sizeof(double)};
  DeviceArray<double> out{cpu.blank()};
  DeviceArray<double> numbers{5};
  DeviceArray<BarrierValue> barrier{1};
};

TEST_F(DeviceCones, QueuedCallsMatchTheCpu) {
  EXPECT_EQ(gpu.backend(), Backend::cuda);
  queue();
  expect_the_cpu_results();
}

// An allocation, a wait, or work on another stream would each spoil the capture.
TEST_F(DeviceCones, FirstCallsCanBeCapturedInAGraph) {
  require_success(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  queue();
  cudaGraph_t graph = nullptr;
  require_success(cudaStreamEndCapture(stream.get(), &graph));
  EXPECT_EQ(x.download(), host_v) << "something ran outside the graph";
  cudaGraphExec_t instance = nullptr;
  require_success(cudaGraphInstantiate(&instance, graph, 0));
  for (int replay = 0; replay < 2; ++replay) require_success(cudaGraphLaunch(instance, stream.get()));
  expect_the_cpu_results();
  cudaGraphExecDestroy(instance);
  cudaGraphDestroy(graph);
}

TEST_F(DeviceCones, HostAndDeviceArraysMix) {
  const Flat inside = cpu.interior();
  Flat expected = cpu.blank();
  Flat found = cpu.blank();
  cpu.cones.hessian_product(inside, host_v, expected);
  gpu.hessian_product(inside, v.span(), found);
  gpu.hessian_product(inside, host_v, out.span());
  EXPECT_LE(cpu.error(found, expected), 1e-13);
  EXPECT_EQ(out.download(), found);
}

TEST_F(DeviceCones, BlocksAndTheScalingsMatrixMatchTheCpu) {
  const Sizes sizes = every_kind_of_size();
  const ConeBlocks blocks{.free = 2, .zero = 1, .nonnegative = 4, .second_order = sizes};
  auto on_host = Cones<double>::product(blocks);
  auto on_device = Cones<double>::product(blocks, {.stream = stream.get()});
  Flat scaling = cpu.interior();
  scaling.insert(scaling.begin(), 7, 3);
  const DeviceArray<double> given(scaling);
  const DeviceArray<double> nearest(scaling.size());
  Flat expected(on_host.scaling_pattern().columns.size());
  const DeviceArray<double> values(expected.size());
  on_host.scaling_values(scaling, expected);
  on_device.scaling_values(given.span(), values.span());
  on_device.project(given.span(), nearest.span());
  require_success(cudaStreamSynchronize(stream.get()));
  const Flat found = values.download();
  for (std::size_t k = 0; k < found.size(); ++k)
    ASSERT_NEAR(found[k], expected[k], 1e-11 * (1 + std::abs(expected[k])));
  scaling[2] = 0;
  EXPECT_EQ(nearest.download(), scaling);
}

TEST_F(DeviceCones, MisplacedArraysAreRefused) {
  EXPECT_TRUE(refuses([&] { gpu.barrier(std::span(v.data(), host_v.size())); }, "pass it as a DeviceSpan"));
  EXPECT_TRUE(refuses([&] { gpu.barrier(DeviceArray<double>(host_v.size(), 4).span()); }, "not aligned"));
  EXPECT_TRUE(refuses([] { Cones<double>(Sizes{3}, {.device = 999}); }, "999"));
}

// Blocks wait for one another, so two streams that compete for the multiprocessors must not block each other.
TEST(LargeCones, RepeatBitForBitInPlaceBesideAnotherStream) {
  Sizes sizes = random_sizes(150, 300000, 3);
  sizes.push_back(1500000);
  Sample<double> sample(sizes);
  const Flat inside = sample.interior();
  Flat expected = sample.blank();
  const double total = sample.cones.barrier(inside, {.gradient = expected}).total;
  const DeviceArray<double> source(inside);
  const auto repeat = [&] {
    Cones<double> cones(sizes, {.stream = cudaStreamPerThread});
    const DeviceArray<double> x(inside.size());
    for (int k = 0; k < 100; ++k) {
      require_success(cudaMemcpyAsync(x.data(), source.data(), inside.size() * sizeof(double),
                                      cudaMemcpyDefault, cudaStreamPerThread));
      ASSERT_EQ(cones.barrier(x.span(), {.gradient = x.span()}).total, total);
    }
    EXPECT_TRUE(x.download() == expected);
  };
  const std::jthread other(repeat);
  repeat();
}

}  // namespace
}  // namespace warpsolve::testing
