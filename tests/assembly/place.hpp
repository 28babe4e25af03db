// The memory that the suite is compiled for.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>
#include <warpsolve/assembly.hpp>

#if defined(WARPSOLVE_TEST_ON_DEVICE) || defined(__CUDACC__)
#include "tests/gpu/device_array.hpp"
#endif

namespace warpsolve::testing {

#if defined(WARPSOLVE_TEST_ON_DEVICE) || defined(__CUDACC__)

inline constexpr Memory place = Memory::device;
template <class T>
using SpanHere = DeviceSpan<T>;

/// It is not ordered with the default stream, so work that strays there shows.
inline Stream test_stream() {
  static cudaStream_t stream = [] {
    cudaStream_t made = nullptr;
    require_success(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
  }();
  return stream;
}
inline AssemblyOptions options_here() { return {.stream = test_stream()}; }

/// A copy of some values, `shift` bytes off the usual alignment.
template <class T>
class Held : public DeviceArray<T> {
 public:
  explicit Held(const std::vector<T>& values, std::size_t shift = 0) : DeviceArray<T>(values, shift) {}
  [[nodiscard]] std::vector<T> read() const {
    require_success(cudaStreamSynchronize(test_stream()));
    return this->download();
  }
};

auto on_host(const auto& result) { return result.to_host(); }

#else

inline constexpr Memory place = Memory::host;
template <class T>
using SpanHere = std::span<T>;

inline AssemblyOptions options_here() { return {.threads = 3}; }

template <class T>
class Held {
 public:
  explicit Held(const std::vector<T>& values, std::size_t shift = 0)
      : bytes_(shift + values.size() * sizeof(T)),
        span_(reinterpret_cast<T*>(bytes_.data() + shift), values.size()) {
    std::ranges::copy(values, span_.begin());
  }
  [[nodiscard]] std::span<T> span() const { return span_; }
  [[nodiscard]] T* data() const { return span_.data(); }
  [[nodiscard]] std::vector<T> read() const { return {span_.begin(), span_.end()}; }

 private:
  std::vector<std::byte> bytes_;
  std::span<T> span_;
};

auto on_host(const auto& result) { return result; }

#endif

class AssemblyTest : public ::testing::Test {
 protected:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  }

  /// Each part is uniform on (-1, 1).
  template <class T>
  std::vector<T> random_values(std::int64_t count) {
    std::uniform_real_distribution<double> part(-1, 1);
    std::vector<T> values(count);
    for (T& value : values) {
      value = static_cast<T>(part(random));
      if constexpr (ComplexScalar<T>) value.imag(part(random));
    }
    return values;
  }

  Assembler<place> assembler{options_here()};
  std::mt19937_64 random{2024};
};

using Scalars = ::testing::Types<float, double, std::complex<float>, std::complex<double>>;

template <class T>
::testing::AssertionResult same_bits(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found.size() != expected.size()) {
    return ::testing::AssertionFailure() << found.size() << " elements for " << expected.size();
  }
  const auto* a = reinterpret_cast<const char*>(found.data());
  const auto* b = reinterpret_cast<const char*>(expected.data());
  if (found.empty() || std::memcmp(a, b, found.size() * sizeof(T)) == 0) return ::testing::AssertionSuccess();
  const std::size_t k = (std::mismatch(a, a + found.size() * sizeof(T), b).first - a) / sizeof(T);
  return ::testing::AssertionFailure() << "element " << k << " is " << ::testing::PrintToString(found[k])
                                       << " for " << ::testing::PrintToString(expected[k]);
}

template <class T>
::testing::AssertionResult same_matrix(const MatrixIn<place, T>& result, const CsrMatrix<T>& expected) {
  const CsrMatrix<T> found = on_host(result);
  if (found.rows != expected.rows || found.cols != expected.cols) {
    return ::testing::AssertionFailure() << "the shape is " << found.rows << " x " << found.cols;
  }
  if (auto same = same_bits(found.offsets, expected.offsets); !same) return same << " in offsets";
  if (auto same = same_bits(found.columns, expected.columns); !same) return same << " in columns";
  return same_bits(found.values, expected.values) << " in values";
}

inline ::testing::AssertionResult fails(const std::function<void()>& action, const std::string& words,
                                        ErrorKind kind = ErrorKind::invalid_input) {
  try {
    action();
  } catch (const Error& error) {
    const bool right = error.kind() == kind && std::string(error.what()).find(words) != std::string::npos;
    return ::testing::AssertionResult(right) << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was refused";
}

/// Expects `call` to throw an Error whose message has these words, and optionally of another kind.
#define EXPECT_FAILS(call, ...) EXPECT_TRUE(::warpsolve::testing::fails([&] { (void)(call); }, __VA_ARGS__))

/// A caller's CSR arrays, with the other index widths and base.
template <class T>
class HeldCsr {
 public:
  explicit HeldCsr(const CsrMatrix<T>& matrix)
      : rows_(matrix.rows),
        cols_(matrix.cols),
        offsets_(from_one<std::int32_t>(matrix.offsets)),
        columns_(from_one<std::int64_t>(matrix.columns)),
        values_(matrix.values, alignof(T)) {}

  [[nodiscard]] CsrView<T> view() const {
    return csr_view(rows_, cols_, offsets_.span(), columns_.span(), values_.span(), 1);
  }

 private:
  template <class Index>
  static std::vector<Index> from_one(const auto& indices) {
    std::vector<Index> shifted(indices.begin(), indices.end());
    for (Index& index : shifted) ++index;
    return shifted;
  }

  std::int64_t rows_;
  std::int64_t cols_;
  Held<std::int32_t> offsets_;
  Held<std::int64_t> columns_;
  Held<T> values_;
};

}  // namespace warpsolve::testing
