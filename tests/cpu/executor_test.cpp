#include "kernels/cpu/executor.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "tests/cpu/open_matrix.hpp"
#include "tests/cpu/patterns.hpp"

namespace {
std::atomic<std::int64_t> allocations{0};

void* counted(void* memory) {
  ++allocations;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
}  // namespace

// Out of line, or g++ takes the pairing with free() for a mismatch.
[[gnu::noinline]] void* operator new(std::size_t bytes) { return counted(std::malloc(bytes)); }
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  const auto multiple = static_cast<std::size_t>(alignment);
  return counted(std::aligned_alloc(multiple, warpsolve::detail::round_up(bytes, multiple)));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  std::free(memory);
}

namespace warpsolve::detail::cpu {
namespace {

using Value = Complex<float>;

/// x = A^H A x, keeping the old x and the new one's squared norm.
struct PowerSweep {
  using Value = Complex<float>;
  struct State : SweepScalars<Value> {
    double squared_norm = 0;
  };
  using Totals = Sums<1>;

  State* state;
  std::array<Value*, 2> vectors;

  [[nodiscard]] RowOperation<Value> operation() const { return {state, vectors[0], nullptr}; }
  void column(const State&, std::int64_t, Value g, std::array<Value, 2>& elements, Totals& sums) const {
    elements = {g, elements[0]};
    sums[0] += squared_magnitude(g);
  }
  void then(State& s, double, const Totals& sums) const { s.squared_norm = sums[0]; }
};

/// 2i times the identity.
CsrMatrix<std::complex<float>> doubling(std::int64_t size) {
  const TestPattern pattern = on_diagonals(size, size, {0});
  return {size, size, pattern.offsets, pattern.columns, std::vector<std::complex<float>>(size, {0, 2})};
}

TEST(CpuExecutor, UpdatesEveryColumnOnceAtEverySimdLevel) {
  for (const Simd simd : simd_levels()) {
    for (const std::int64_t size : {0, 1, 63, 64, 65, 40001}) {
      OpenMatrix<Value> matrix(csr_view(doubling(size)).arrays(), {.threads = 3, .simd = simd});
      Executor<Value> executor(matrix.inner);
      std::vector<Value> x(size);
      std::vector<Value> old(size);
      double squared_norm = 0;
      for (std::int64_t j = 0; j < size; ++j) {
        x[j] = {static_cast<float>(j), 1};
        squared_norm += 256 * static_cast<double>(j * j + 1);
      }
      PowerSweep::State state;
      const std::tuple system(PowerSweep{&state, {x.data(), old.data()}});
      executor.iterate(std::span(&system, 1), 2, {});
      EXPECT_EQ(state.squared_norm, squared_norm);
      for (std::int64_t j = 0; j < size; ++j) {
        ASSERT_TRUE(x[j].re == 16 * j && x[j].im == 16 && old[j].re == 4 * j && old[j].im == 4) << j;
      }
    }
  }
}

TEST(CpuExecutor, SweepsWithoutAllocating) {
  for (const std::string& layout : layout_names()) {
    OpenMatrix<Value> matrix(csr_view(doubling(1000)).arrays(),
                             {.threads = 3, .forced_layout = layout, .always_share = true});
    Executor<Value> executor(matrix.inner);
    std::vector<Value> memory(4096);
    Value* const x = memory.data();
    Value* const old = x + 1024;
    std::array<PowerSweep::State, 2> states;
    const std::array systems{std::tuple(PowerSweep{states.data(), {x, old}}),
                             std::tuple(PowerSweep{&states[1], {x + 2048, old + 2048}})};
    const bool shares = matrix->fewest_shared_systems() == 2;
    const std::int64_t before = allocations;
    ASSERT_GT(before, 0);
    for (const bool shared : {false, shares}) executor.iterate<std::tuple<PowerSweep>>(systems, 3, {shared});
    matrix.multiply(Direction::forward, x, old);
    matrix.multiply(Direction::adjoint, old, x);
    EXPECT_EQ(allocations, before) << layout;
  }
}

TEST(CpuExecutor, AllocatesAlignedZerosOfAnySize) {
  Allocator memory;
  for (const std::int64_t count : {5, 5, (1 << 18) - 1, 1 << 18, 1 << 18}) {
    auto buffer = memory.zeroed<double>(count);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % cache_line, 0U);
    EXPECT_EQ(std::count(buffer.data(), buffer.data() + count, 0.0), count);
    std::fill_n(buffer.data(), count, 1.0);
  }
}

TEST(CpuExecutor, DescribesItsMatrix) {
  auto matrix = doubling(1000);
  matrix.values[999] = {3, -7};
  OpenMatrix<Value> open(csr_view(matrix).arrays(), {.threads = 3});
  EXPECT_EQ(open->facts().largest_entry, 7);
  EXPECT_TRUE(open->facts().plan.starts_with("diagonals: ")) << open->facts().plan;
  EXPECT_TRUE(open->facts().plan.ends_with(", 1 thread)")) << open->facts().plan;
  EXPECT_NEAR(open->facts().matrix_bytes, 8000, 500);
}

}  // namespace
}  // namespace warpsolve::detail::cpu
