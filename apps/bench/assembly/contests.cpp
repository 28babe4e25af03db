#include "apps/bench/assembly/contests.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>
#include <warpsolve/assembly.hpp>

#include "apps/bench/assembly/rivals.hpp"
#include "apps/bench/median.hpp"
#include "apps/bench/span.hpp"
#include "kernels/core/stopwatch.hpp"

namespace warpsolve::bench::assembly {
namespace {

namespace cuda = detail::cuda;
using Work = std::function<void()>;

/// By the host's clock, from an idle stream to an idle stream. `prepare` is not timed.
double seconds_of(Allocator& memory, const Work& work, const Work& prepare = [] {}) {
  return median_of(9, [&] {
    prepare();
    memory.wait();
    const detail::Stopwatch clock;
    work();
    memory.wait();
    return clock.seconds();
  });
}

/// An assembler whose calls are timed with their allocations, but not with freeing their results.
class TimedAssembler {
 public:
  using Build = std::function<DeviceCsrMatrix<float>(DeviceAssembler&)>;

  explicit TimedAssembler(Allocator& memory) : memory_(memory), gpu_({.stream = memory.stream()}) {}

  double seconds(const Build& build, const Work& prepare = [] {}) {
    return seconds_of(
        memory_, [&] { result_ = build(gpu_); },
        [&] {
          result_ = {};
          prepare();
        });
  }
  /// With no memory kept from an earlier call.
  double first_seconds(const Build& build) {
    return seconds(build, [&] { gpu_ = DeviceAssembler({.stream = memory_.stream()}); });
  }

  [[nodiscard]] std::int64_t nnz() const { return result_.nnz(); }

  void require_same(const PlainCsr& rival, const std::string& name) const {
    if (!same_rows(result_, rival, memory_)) throw Error(ErrorKind::device, name + " gives another matrix");
  }

 private:
  Allocator& memory_;
  DeviceAssembler gpu_;
  DeviceCsrMatrix<float> result_;
};

std::vector<Race> threshold_contest(Allocator& memory) {
  constexpr int rows = 9000;
  constexpr int cols = 23000;
  constexpr float threshold = 0.8F;
  const auto dense = random_floats(rows * cols, 0, memory);
  const auto compress = [&](DeviceAssembler& gpu) {
    return gpu.from_dense(rows, cols, span(dense), threshold);
  };
  TimedAssembler ours(memory);
  Race race{"9,000 x 23,000 floats to CSR, keeping 20%"};
  race.timings = {{"from_dense", ours.seconds(compress)},
                  {"from_dense, on a new assembler", ours.first_seconds(compress)}};
  race.bytes = static_cast<double>(dense.bytes() + 8 * (ours.nnz() + rows + 1));

  const auto scratch = memory.uninitialised<float>(dense.size());
  const auto mask = memory.uninitialised<std::uint8_t>(dense.size());
  race.timings.push_back({"take_from_dense, with a mask",
                          ours.seconds(
                              [&](DeviceAssembler& gpu) {
                                return gpu.take_from_dense(rows, cols, span(scratch), threshold, span(mask));
                              },
                              [&] { memory.copy(scratch.data(), dense.data(), dense.bytes()); })});

  const auto enter = [&](const std::string& name, const auto& make_rival) {
    PlainCsr theirs(rows, cols, ours.nnz(), memory);
    race.timings.push_back({name, seconds_of(memory, make_rival(theirs))});
    ours.require_same(theirs, name);
  };
  const auto zeroed = random_floats(dense.size(), threshold, memory);
  enter("cusparseDenseToSparse, small entries zeroed",
        [&](PlainCsr& to) { return cusparse_dense_to_sparse(zeroed.data(), to, memory); });
  enter("a thread for each row",
        [&](PlainCsr& to) { return thread_per_row(dense.data(), threshold, to, memory); });
  return {race};
}

std::vector<Race> triplets_contest(Allocator& memory) {
  constexpr int count = 100000000;
  std::vector<Race> races;
  for (const int side : {1000000, 50000000}) {
    const PlainTriplets given = scattered_triplets(side, count, memory);
    const auto assemble = [&](DeviceAssembler& gpu) {
      return gpu.from_triplets(side, side, span(given.rows), span(given.columns), span(given.values));
    };
    TimedAssembler ours(memory);
    Race race{fmt::format("100 million shuffled float triplets to CSR, {} million square", side / 1000000)};
    race.timings = {{"from_triplets", ours.seconds(assemble)},
                    {"from_triplets, on a new assembler", ours.first_seconds(assemble)}};

    PlainCsr theirs(side, side, count, memory);
    const auto rows = memory.uninitialised<int>(count);
    const auto unsort = [&] {
      memory.copy(rows.data(), given.rows.data(), rows.bytes());
      memory.copy(theirs.columns.data(), given.columns.data(), rows.bytes());
    };
    race.timings.push_back(
        {"cuSPARSE's sort, gather and convert",
         seconds_of(memory, cusparse_sort_and_convert(rows.data(), given.values.data(), theirs, memory),
                    unsort)});
    ours.require_same(theirs, "cuSPARSE");
    races.push_back(race);
  }
  return races;
}

Race pack_race(int longest, Allocator& memory) {
  constexpr int count = 10000;
  std::mt19937 random(1);
  std::vector<Buffer<float>> owners;
  std::vector<DeviceSpan<float>> buffers;
  const auto source = random_floats(longest + count, 0, memory);
  for (int k = 0; k < count; ++k) {
    const auto length = static_cast<std::int64_t>(1 + random() % longest);
    buffers.push_back(span(owners.emplace_back(memory.copy_of(source.data() + k, length))));
  }
  DeviceAssembler gpu({.stream = memory.stream()});
  auto segments = gpu.segments(buffers);
  const auto ours = memory.zeroed<float>(static_cast<std::int64_t>(segments.length()));
  const auto theirs = memory.zeroed<float>(ours.size());
  const auto loop = [&] {
    float* to = theirs.data();
    for (const DeviceSpan<float>& buffer : buffers) {
      cuda::check(cudaMemcpyAsync(to, buffer.data(), buffer.size() * sizeof(float), cudaMemcpyDeviceToDevice,
                                  memory.stream()),
                  "copying");
      to += buffer.size();
    }
  };
  // Before unpack has written to the buffers.
  gpu.pack(segments, span(ours));
  loop();
  if (!same_floats(ours.data(), theirs.data(), ours.size(), memory))
    throw Error(ErrorKind::device, "the loop packs another vector");
  return {fmt::format("10,000 separate buffers of 1 to {} floats", longest),
          2.0 * ours.bytes(),
          {{"pack", seconds_of(memory, [&] { gpu.pack(segments, span(ours)); })},
           {"unpack", seconds_of(memory, [&] { gpu.unpack(span(ours), segments); })},
           {"segments, then pack", seconds_of(memory, [&] { gpu.pack(gpu.segments(buffers), span(ours)); })},
           {"a cudaMemcpyAsync loop", seconds_of(memory, loop)}}};
}

std::vector<Race> pack_contest(Allocator& memory) {
  return {pack_race(200, memory), pack_race(20000, memory)};
}

std::vector<Race> fill_contest(Allocator& memory) {
  constexpr int byte = 0x3c;
  const auto value = std::bit_cast<float>(0x01010101 * byte);
  DeviceAssembler gpu({.stream = memory.stream()});
  std::vector<Race> races;
  for (const int megabytes : {1, 16, 128, 2048}) {
    const std::int64_t count = std::int64_t{megabytes} * (1024 * 1024 / sizeof(float));
    const auto ours = memory.zeroed<float>(count + 1);
    const auto theirs = memory.zeroed<float>(count);
    const auto each = [&](const Work& queue) {
      constexpr int calls = 20;
      return seconds_of(memory,
                        [&] {
                          for (int k = 0; k < calls; ++k) queue();
                        }) /
             calls;
    };
    races.push_back(
        {fmt::format("{} MiB of floats, 20 calls in a row", megabytes),
         static_cast<double>(theirs.bytes()),
         {{"fill", each([&] { gpu.fill(DeviceSpan(ours.data(), count), value); })},
          {"fill, 4 bytes off alignment", each([&] { gpu.fill(DeviceSpan(ours.data() + 1, count), value); })},
          {"cudaMemsetAsync", each([&] {
             cuda::check(cudaMemsetAsync(theirs.data(), byte, theirs.bytes(), memory.stream()), "filling");
           })}}});
    if (!same_floats(ours.data(), theirs.data(), count, memory))
      throw Error(ErrorKind::device, "cudaMemsetAsync fills otherwise");
  }
  return races;
}

/// The operations that no library offers a rival to.
std::vector<Race> others_contest(Allocator& memory) {
  std::vector<Race> races;
  TimedAssembler ours(memory);
  const auto time = [&](const std::string& title, const char* name, const TimedAssembler::Build& build) {
    const double seconds = ours.seconds(build);
    races.push_back({fmt::format("{}: {} entries", title, ours.nnz()), 0, {{name, seconds}}});
  };
  const auto points = random_floats(30000000, 0, memory);
  time("10 million points in the unit cube, within 0.009", "from_neighbours",
       [&](DeviceAssembler& gpu) { return gpu.from_neighbours(span(points), 3, 0.009 * 0.009); });
  const Grid grid(256, 256, 256);
  time("A grid of 256^3", "gradient", [&](DeviceAssembler& gpu) { return gpu.gradient<float>(grid); });
  time("A grid of 256^3", "laplacian", [&](DeviceAssembler& gpu) { return gpu.laplacian<float>(grid); });
  const auto places = memory.zeroed<int>(100000000);
  const auto values = random_floats(places.size(), 0, memory);
  time("100 million triplets at one place", "from_triplets", [&](DeviceAssembler& gpu) {
    return gpu.from_triplets(1, 1, span(places), span(places), span(values));
  });
  return races;
}

}  // namespace

const std::vector<Contest>& contests() {
  static const std::vector<Contest> all{{"threshold", threshold_contest},
                                        {"triplets", triplets_contest},
                                        {"pack", pack_contest},
                                        {"fill", fill_contest},
                                        {"others", others_contest}};
  return all;
}

}  // namespace warpsolve::bench::assembly
